// A hand-written module that uses all that a context holds. It needs no test framework, and any thread may call it.
#pragma once

#include <ingot/module.h>

#include <string>

namespace ingot::testing {

// f(x: f32[n], a: f32, length: int, ending: int) -> f32[n] is a * x + length, by `length` kernels that each add a
// constant 1. They pass their results through the workspace.
class Chain {
 public:
  enum Ending { Nothing, Product, HostStep, Download };

  struct Arguments {
    int64_t x, y, n;
    double a = 2;
    int64_t length = 3;
    Ending ending = Nothing;
  };

  static const char* const cuda_source;
  // How often this thread has gone through the entry's `run`.
  static thread_local int64_t runs;

  // For the CPU if there is no cubin.
  explicit Chain(std::string cubin = "", int64_t architecture = 0);
  Chain(const Chain&) = delete;

  DLDevice device() const { return {static_cast<DLDeviceType>(module.device_type), 0}; }
  ingot_status call(ingot_context* context, const Arguments& arguments) const;
  ingot_status prepare(ingot_context* context, const Arguments& arguments) const;

  ingot_module module;
  ingot_entry entry;

 private:
  std::string cubin_;
  ingot_image image_;
  const ingot_image* image_list_ = &image_;
  const ingot_entry* entry_list_ = &entry;
};

// Eight threads, each with a context of its own, make many calls. Returns what went wrong, if anything.
std::string call_from_eight_threads(const Chain& chain, Chain::Ending ending);

}  // namespace ingot::testing
