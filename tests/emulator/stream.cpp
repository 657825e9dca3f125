// Streams, events and capture.
#include "tests/emulator/stream.h"

#include <algorithm>
#include <chrono>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <thread>
#include <utility>

#include "tests/emulator/api.h"
#include "tests/emulator/fault.h"

namespace ingot::emulator {

// How much of each stream's work comes before some moment.
using Clock = std::map<CUstream, uint64_t>;

struct Capture {
  cuuint64_t id;
  CUstream origin;
  CUstreamCaptureMode mode;
  std::unique_ptr<CUgraph_st> own_graph;  // null if it fills a graph that was there
  CUgraph graph = own_graph.get();
  CUgraphNode dependency = nullptr;  // of the next node
  std::thread::id thread = std::this_thread::get_id();
  bool is_spoilt = false, has_ended = false;
};

}  // namespace ingot::emulator

// Never deleted, so that a stale handle is never taken for a new stream.
struct CUstream_st {
  bool is_blocking = true;
  ingot::emulator::Clock clock;
  uint64_t awaited = 0;  // how much of its work the host has waited for
  std::shared_ptr<ingot::emulator::Capture> capture;
  std::optional<ingot::emulator::Counted> counted{std::in_place};
};

struct CUevent_st {
  std::chrono::steady_clock::time_point time;
  ingot::emulator::Clock clock;
  std::shared_ptr<ingot::emulator::Capture> capture;  // in which it was last recorded
  ingot::emulator::Counted counted;
};

namespace ingot::emulator {
namespace {

CUstream_st& legacy = *new CUstream_st;
auto& streams = *new std::set<CUstream>;
CUstream running = nullptr;
thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

CUstream_st& find(CUstream handle) {
  if (!handle || handle == CU_STREAM_LEGACY || handle == CU_STREAM_PER_THREAD) return legacy;
  if (!streams.contains(handle)) fault("stream %p was destroyed, or never created", static_cast<void*>(handle));
  return *handle;
}

void merge(Clock& into, const Clock& from) {
  for (const auto& [stream, count] : from) into[stream] = std::max(into[stream], count);
}

CUresult await(const Clock& clock) {
  for (const auto& [stream, count] : clock) stream->awaited = std::max(stream->awaited, count);
  return CUDA_SUCCESS;
}

CUresult spoil(Capture& capture, CUresult error) {
  capture.is_spoilt = true;
  return error;
}

CUresult spoil_captures(CUresult error, const auto& is_affected) {
  CUresult result = CUDA_SUCCESS;
  for (CUstream stream : streams)
    if (stream->capture && is_affected(*stream)) result = spoil(*stream->capture, error);
  return result;
}

bool is_barred(const CUstream_st& stream) {
  return &stream == &legacy &&
         std::ranges::any_of(streams, [](CUstream each) { return each->capture && each->is_blocking; });
}

// The legacy stream and the blocking ones follow each other.
CUresult on_stream(CUstream handle, const auto& action) {
  if (!has_current_context()) return CUDA_ERROR_INVALID_CONTEXT;
  CUstream_st& stream = find(handle);
  if (is_barred(stream))
    return spoil_captures(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, std::mem_fn(&CUstream_st::is_blocking));
  if (stream.capture && stream.capture->is_spoilt) return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
  if (&stream != &legacy) {
    if (stream.is_blocking) merge(stream.clock, legacy.clock);
  } else {
    for (CUstream other : streams)
      if (other->is_blocking) merge(legacy.clock, other->clock);
  }
  return action(stream);
}

// Into a new graph, unless one is given.
CUresult begin_capture(CUstream handle, CUstreamCaptureMode mode, CUgraph graph) {
  static cuuint64_t captures_begun = 0;
  return on_stream(handle, [&](CUstream_st& stream) {
    if (&stream == &legacy) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    if (stream.capture) return CUDA_ERROR_ILLEGAL_STATE;
    return give(&stream.capture,
                graph ? std::make_shared<Capture>(++captures_begun, handle, mode, nullptr, graph)
                      : std::make_shared<Capture>(++captures_begun, handle, mode, std::make_unique<CUgraph_st>()));
  });
}

}  // namespace

CUresult submit(CUstream handle, Work work) {
  return on_stream(handle, [&](CUstream_st& stream) {
    if (stream.capture) {
      if (work.kind == "graph") return spoil(*stream.capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
      Capture& capture = *stream.capture;
      if (capture.dependency != capture.graph->last()) fault("race: a captured node does not follow the one before");
      capture.dependency = &capture.graph->nodes.emplace_back(std::move(work));
    } else {
      running = &stream;
      ++stream.clock[running];
      work.run();
    }
    return CUDA_SUCCESS;
  });
}

CUresult check_capture_mode() {
  if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED) return CUDA_SUCCESS;
  return spoil_captures(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, [](const CUstream_st& stream) {
    const Capture& capture = *stream.capture;
    if (capture.thread == std::this_thread::get_id()) return capture.mode != CU_STREAM_CAPTURE_MODE_RELAXED;
    return capture.mode == CU_STREAM_CAPTURE_MODE_GLOBAL && thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
  });
}

bool is_thread_capturing() {
  return std::ranges::any_of(
      streams, [](CUstream each) { return each->capture && each->capture->thread == std::this_thread::get_id(); });
}

CUresult synchronize_device() {
  return spoil_captures(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, [](const CUstream_st&) { return true; });
}

void check_order(Allocation& allocation, Access access) {
  const auto require_after = [&](Moment earlier) {
    if (earlier.stream && earlier.count > std::max(earlier.stream->awaited, running->clock[earlier.stream]))
      fault("race: nothing orders two streams' accesses to a buffer of %zu bytes", allocation.size());
  };
  require_after(allocation.last_write);
  if (access == Access::Write) require_after(allocation.last_read);
  (access == Access::Write ? allocation.last_write : allocation.last_read) = Moment{running, running->clock[running]};
}

CUresult api::cuStreamCreate(CUstream* stream, unsigned flags) {
  // Clocks go on naming a stream after it is destroyed, so its memory stays.
  static auto& ever_made = *new std::deque<CUstream_st>;
  return in_context(
      [&] { return give(stream, *streams.insert(&ever_made.emplace_back(flags != CU_STREAM_NON_BLOCKING)).first); });
}

CUresult api::cuStreamDestroy(CUstream stream) {
  if (find(stream).capture) fault("a stream was destroyed while it was being captured");
  if (stream && stream->is_blocking) merge(legacy.clock, stream->clock);
  if (stream) stream->counted.reset();
  return valid_if(streams.erase(stream) == 1);
}

CUresult api::cuStreamSynchronize(CUstream handle) {
  return on_stream(handle, [](CUstream_st& stream) {
    if (stream.capture) return spoil(*stream.capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    const CUresult result = check_capture_mode();
    return result == CUDA_SUCCESS ? await(stream.clock) : result;
  });
}

CUresult api::cuStreamWaitEvent(CUstream handle, CUevent event, unsigned) {
  return on_stream(handle, [&](CUstream_st& stream) {
    if (event->capture) {
      if (event->capture->has_ended) return CUDA_ERROR_INVALID_VALUE;
      if (&stream == &legacy) return spoil(*event->capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
      if (stream.capture && stream.capture != event->capture)
        return spoil(*stream.capture, CUDA_ERROR_STREAM_CAPTURE_MERGE);
      stream.capture = event->capture;
    } else if (stream.capture) {
      return spoil(*stream.capture, CUDA_ERROR_STREAM_CAPTURE_ISOLATION);
    } else {
      merge(stream.clock, event->clock);
    }
    return CUDA_SUCCESS;
  });
}

CUresult api::cuStreamIsCapturing(CUstream handle, CUstreamCaptureStatus* status) {
  return in_context([&] {
    const CUstream_st& stream = find(handle);
    if (is_barred(stream)) return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    if (!stream.capture) return give(status, CU_STREAM_CAPTURE_STATUS_NONE);
    return give(status,
                stream.capture->is_spoilt ? CU_STREAM_CAPTURE_STATUS_INVALIDATED : CU_STREAM_CAPTURE_STATUS_ACTIVE);
  });
}

CUresult api::cuStreamGetCaptureInfo(CUstream handle, CUstreamCaptureStatus* status, cuuint64_t* id, CUgraph* graph,
                                     const CUgraphNode** dependencies, const CUgraphEdgeData** edges, size_t* count) {
  const CUresult result = api::cuStreamIsCapturing(handle, status);
  if (result != CUDA_SUCCESS || *status != CU_STREAM_CAPTURE_STATUS_ACTIVE) return result;
  static constexpr CUgraphEdgeData plain_edge{};
  const Capture& capture = *handle->capture;
  if (id) *id = capture.id;
  if (dependencies) *dependencies = &capture.dependency;
  if (edges) *edges = &plain_edge;
  if (count) *count = capture.dependency ? 1 : 0;
  return give(graph, capture.graph);
}

CUresult api::cuStreamUpdateCaptureDependencies(CUstream handle, CUgraphNode* nodes, const CUgraphEdgeData*,
                                                size_t count, unsigned flags) {
  if (count != 1 || flags != CU_STREAM_SET_CAPTURE_DEPENDENCIES) fault("the emulator's graphs are chains");
  return on_stream(handle, [&](CUstream_st& stream) {
    return stream.capture ? give(&stream.capture->dependency, nodes[0]) : CUDA_ERROR_ILLEGAL_STATE;
  });
}

CUresult api::cuStreamBeginCapture(CUstream handle, CUstreamCaptureMode mode) {
  return begin_capture(handle, mode, nullptr);
}

CUresult api::cuStreamBeginCaptureToGraph(CUstream handle, CUgraph graph, const CUgraphNode*, const CUgraphEdgeData*,
                                          size_t count, CUstreamCaptureMode mode) {
  if (count != 0) fault("the emulator captures only into empty graphs");
  return graph ? begin_capture(handle, mode, graph) : CUDA_ERROR_INVALID_VALUE;
}

CUresult api::cuStreamEndCapture(CUstream handle, CUgraph* graph) {
  const std::shared_ptr<Capture> capture = find(handle).capture;
  *graph = nullptr;
  if (!capture) return CUDA_ERROR_ILLEGAL_STATE;
  if (capture->origin != handle) return CUDA_ERROR_STREAM_CAPTURE_UNMATCHED;
  if (capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED && capture->thread != std::this_thread::get_id())
    return CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD;
  capture->has_ended = true;
  for (CUstream stream : streams)
    if (stream->capture == capture) stream->capture.reset();
  std::unique_ptr<CUgraph_st> captured = std::move(capture->own_graph);
  if (is_refused("cuStreamEndCapture")) return CUDA_ERROR_OUT_OF_MEMORY;
  if (capture->is_spoilt) return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
  return give(graph, captured ? captured.release() : capture->graph);
}

CUresult api::cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  return give(mode, std::exchange(thread_mode, *mode));
}

CUresult api::cuEventCreate(CUevent* event, unsigned) {
  return in_context([&] { return give(event, new CUevent_st); });
}

CUresult api::cuEventDestroy(CUevent event) {
  delete event;
  return CUDA_SUCCESS;
}

CUresult api::cuEventRecord(CUevent event, CUstream handle) {
  return on_stream(handle, [&](CUstream_st& stream) {
    event->clock = stream.clock;
    event->capture = stream.capture;
    return give(&event->time, std::chrono::steady_clock::now());
  });
}

CUresult api::cuEventSynchronize(CUevent event) {
  if (event->capture) return spoil(*event->capture, CUDA_ERROR_CAPTURED_EVENT);
  const CUresult result = check_capture_mode();
  return result == CUDA_SUCCESS ? await(event->clock) : result;
}

CUresult api::cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return give(milliseconds, std::chrono::duration<float, std::milli>(end->time - start->time).count());
}

}  // namespace ingot::emulator
