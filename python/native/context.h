// The runtime's contexts: one for each thread and device.
#pragma once

#include <memory>

#include "python/native/gpu.h"

namespace ingot::python {

class Context {
 public:
  // This thread's context for the stream's device, set to that stream.
  static Context& on(const Stream& stream);
  // This thread's, and those of threads that have ended.
  static std::vector<Context*> within_reach();

  // Calls a function of the runtime that never waits.
  void ask(auto function, auto... arguments) { check(function(handle_, arguments...), handle_); }

  // Calls any other, while Python goes on.
  void run(auto function, auto... arguments) {
    check(without_gil([&] { return function(handle_, arguments...); }), handle_);
  }

 private:
  explicit Context(const Stream& stream);
  static Context& find(const Stream& stream);

  ingot_context* handle_ = nullptr;
  Stream stream_;
  // When a thread ends, neither Python nor CUDA can be called safely, so its contexts wait for the next thread.
  std::weak_ptr<void> thread_;
};

}  // namespace ingot::python
