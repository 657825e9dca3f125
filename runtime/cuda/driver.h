// The CUDA driver, loaded on first use.
#pragma once

#include <cudaTypedefs.h>

#include "runtime/failure.h"

namespace ingot::runtime {

struct Driver {
#define INGOT_DRIVER_FUNCTION(name, version) PFN_##name##_v##version name;
#include "runtime/cuda/driver.def"
#undef INGOT_DRIVER_FUNCTION
};

// Throws where there is no working driver, as in a child forked after its first use.
const Driver& driver();

[[noreturn]] void throw_driver_failure(CUresult result, std::string_view action);

// The pieces of `action` complete "could not ...".
void check(CUresult result, const auto&... action) {
  if (result != CUDA_SUCCESS) throw_driver_failure(result, concat(action...));
}

class Gpu {
 public:
  explicit Gpu(int64_t index);

  CUdevice handle() const { return handle_; }
  std::string name() const;
  int64_t architecture() const;
  int64_t multiprocessors() const;
  int64_t memory_bytes() const;
  int64_t shared_bytes_per_block() const;

 private:
  int64_t attribute(CUdevice_attribute which) const;

  CUdevice handle_;
};

}  // namespace ingot::runtime
