#include "runtime/cuda/primary_context.h"

namespace ingot::runtime {

PrimaryContext::Current::Current(const PrimaryContext& context) : driver_(driver()) {
  CUcontext current = nullptr;
  check(driver_.cuCtxGetCurrent(&current), "use GPU ", context.index_);
  is_pushed_ = current != context.handle_;
  if (is_pushed_) check(driver_.cuCtxPushCurrent(context.handle_), "use GPU ", context.index_);
}

PrimaryContext::Current::~Current() {
  CUcontext popped = nullptr;
  if (is_pushed_) driver_.cuCtxPopCurrent(&popped);
}

PrimaryContext::Relaxed::Relaxed(const PrimaryContext& context) : Current(context) {
  check(driver_.cuThreadExchangeStreamCaptureMode(&other_mode_), "set this thread's capture mode");
}

PrimaryContext::Relaxed::~Relaxed() { driver_.cuThreadExchangeStreamCaptureMode(&other_mode_); }

PrimaryContext::PrimaryContext(int index) : index_(index), gpu_(index), architecture_(gpu_.architecture()) {
  check(driver().cuDevicePrimaryCtxRetain(&handle_, gpu_.handle()), "start GPU ", index);
}

PrimaryContext::~PrimaryContext() {
  ErrorRecord().guard([&] { driver().cuDevicePrimaryCtxRelease(gpu_.handle()); });
}

std::shared_mutex& capture_mutex() {
  static std::shared_mutex mutex;
  return mutex;
}

}  // namespace ingot::runtime
