// The runtime's context and memory, with owners, and its failures as exceptions.
#pragma once

#include <ingot/runtime.h>

#include <functional>
#include <optional>

#include "ir/diagnostic.h"

namespace ingot::cli {

// Nothing, if there is no such GPU; `last_failure` then says why.
std::optional<ingot_gpu_info> find_gpu(int index);
// Of this thread's last call without a context.
std::string last_failure();

class Context {
 public:
  using Memory = std::unique_ptr<void, std::function<void(void*)>>;

  // Failures that name `source` are shown with its lines.
  Context(DLDevice device, std::shared_ptr<const Source> source);

  ingot_context* get() const { return context_.get(); }
  DLDevice device() const { return device_; }
  bool is_gpu() const { return device_.device_type == kDLCUDA; }

  void check(ingot_status status) const;
  // As `check`, but a failure that depends on values is returned.
  std::optional<Error> tolerate(ingot_status status) const;
  // It must not outlive the context.
  Memory allocate(size_t bytes) const;

 private:
  Location locate(const ingot_error& error) const;

  DLDevice device_;
  std::shared_ptr<const Source> source_;
  std::unique_ptr<ingot_context, void (*)(ingot_context*)> context_{nullptr, ingot_context_destroy};
};

}  // namespace ingot::cli
