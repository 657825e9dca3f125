#include "runtime/cuda/stream.h"

#include <utility>

namespace ingot::runtime {
namespace {

bool is_held_by_capture(CUstream stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  const CUresult result = driver().cuStreamIsCapturing(stream, &status);
  if (result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT) return true;
  check(result, "use the context's stream");
  return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

std::optional<Capture> find_capture(CUstream stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  Capture capture{};
  const CUresult result =
      driver().cuStreamGetCaptureInfo(stream, &status, &capture.id, &capture.graph, nullptr, nullptr, nullptr);
  if (result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT || result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED)
    return std::nullopt;
  check(result, "inspect a capture");
  return status == CU_STREAM_CAPTURE_STATUS_ACTIVE ? std::optional(capture) : std::nullopt;
}

}  // namespace

Stream::Stream(PrimaryContext& context, CUstream handle) : driver_(driver()), context_(context), handle_(handle) {
  const PrimaryContext::Relaxed relaxed(context);
  last_queued_ = make_event();
  last_captured_ = make_event();
}

std::shared_ptr<CUevent_st> Stream::make_event() {
  CUevent event = nullptr;
  check(driver_.cuEventCreate(&event, CU_EVENT_DISABLE_TIMING), "create an event");
  return context_.own(event, driver_.cuEventDestroy);
}

CUstream Stream::side(size_t depth) {
  while (sides_.size() <= depth) {
    CUstream stream = nullptr;
    check(driver_.cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING), "create a stream");
    sides_.push_back(context_.own(stream, driver_.cuStreamDestroy));
  }
  return sides_[depth].get();
}

bool Stream::is_capturing() {
  if (!is_capturing_) is_capturing_ = is_held_by_capture(handle_);
  return *is_capturing_;
}

void Stream::require_no_capture(const char* need) {
  if (is_capturing())
    throw Failure(INGOT_INVALID_ARGUMENT, "the call needs ", need,
                  ", which cannot be had while the stream is being captured; prepare the entry for these sizes "
                  "before the capture");
}

Capture Stream::capture() const {
  if (const auto found = find_capture(handle_)) return *found;
  throw Failure(INGOT_INVALID_ARGUMENT,
                "the context's stream cannot take work: either its capture has failed, or it is the default stream and "
                "a blocking stream is being captured");
}

// Whatever makes the driver refuse an event will fail the next call too.
void Stream::end_visit() noexcept {
  if (std::exchange(has_new_work_, false)) {
    ErrorRecord().guard([&] {
      if (is_capturing()) last_capture_ = capture().id;
      driver_.cuEventRecord((is_capturing() ? last_captured_ : last_queued_).get(), handle_);
    });
  }
  is_capturing_.reset();
}

void Stream::change_to(CUstream next) {
  const auto follow = [&](CUevent event) { check(driver_.cuStreamWaitEvent(next, event, 0), "change streams"); };
  if (is_held_by_capture(next)) {
    wait_for_earlier_visits();  // a capture cannot depend on work outside it
    if (const auto capture = find_capture(next); capture && capture->id == last_capture_) follow(last_captured_.get());
  } else {
    follow(last_queued_.get());
  }
  handle_ = next;
}

void Stream::wait_for_earlier_visits() {
  check(driver_.cuEventSynchronize(last_queued_.get()), "finish the GPU's work");
}

}  // namespace ingot::runtime
