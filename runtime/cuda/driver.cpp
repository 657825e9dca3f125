#include "runtime/cuda/driver.h"

#include "runtime/dynamic_library.h"
#include "runtime/fork.h"

namespace ingot::runtime {
namespace {

std::string describe(const Driver& driver, CUresult result) {
  const char* text = nullptr;
  driver.cuGetErrorString(result, &text);
  return concat(text ? text : "unknown error", " (CUDA error ", static_cast<int>(result), ")");
}

Driver load_driver() {
  const DynamicLibrary library(
      {.soname = "libcuda.so.1", .advice = "running on a GPU needs NVIDIA's driver", .status = INGOT_NO_DEVICE});
  const auto get_address = library.find<PFN_cuGetProcAddress_v12000>("cuGetProcAddress_v2");
  const auto find = [&](const char* name, int version) {
    void* address = nullptr;
    CUdriverProcAddressQueryResult found;
    if (get_address(name, &address, version, CU_GET_PROC_ADDRESS_LEGACY_STREAM, &found) == CUDA_ERROR_STUB_LIBRARY)
      throw Failure(INGOT_NO_DEVICE, library.path(), " is the CUDA toolkit's stub, not NVIDIA's driver");
    if (!address) throw Failure(INGOT_NO_DEVICE, "the NVIDIA driver is too old: it has no ", name);
    return address;
  };
  const Driver driver{
#define INGOT_DRIVER_FUNCTION(name, version) reinterpret_cast<PFN_##name##_v##version>(find(#name, version)),
#include "runtime/cuda/driver.def"
#undef INGOT_DRIVER_FUNCTION
  };
  if (const CUresult result = driver.cuInit(0); result != CUDA_SUCCESS)
    throw Failure(INGOT_NO_DEVICE, "could not start the NVIDIA driver: ", describe(driver, result));
  return driver;
}

ingot_status to_status(CUresult result) {
  switch (result) {
    case CUDA_ERROR_OUT_OF_MEMORY: return INGOT_OUT_OF_MEMORY;
    case CUDA_ERROR_NO_DEVICE:
    case CUDA_ERROR_DEVICE_UNAVAILABLE:
    case CUDA_ERROR_NO_BINARY_FOR_GPU:
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION: return INGOT_NO_DEVICE;
    default: return INGOT_DEVICE_ERROR;
  }
}

}  // namespace

const Driver& driver() {
  // Neither has a destructor: CUDA must not be called while the process exits.
  static const Driver loaded = load_driver();
  static const ForkDetector process;
  if (process.has_forked())
    throw Failure(INGOT_NO_DEVICE, "CUDA cannot be used in a process forked after its first use; spawn one instead");
  return loaded;
}

void throw_driver_failure(CUresult result, std::string_view action) {
  throw Failure(to_status(result), "could not ", action, ": ", describe(driver(), result));
}

Gpu::Gpu(int64_t index) {
  int count = 0;
  check(driver().cuDeviceGetCount(&count), "count the GPUs");
  if (index < 0 || index >= count)
    throw Failure(INGOT_NO_DEVICE, "there is no GPU ", index, "; the driver sees ", count);
  check(driver().cuDeviceGet(&handle_, static_cast<int>(index)), "open GPU ", index);
}

std::string Gpu::name() const {
  char text[256] = {};
  check(driver().cuDeviceGetName(text, sizeof text - 1, handle_), "read the GPU's name");
  return text;
}

int64_t Gpu::architecture() const {
  return 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
         attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
}

int64_t Gpu::multiprocessors() const { return attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT); }

int64_t Gpu::memory_bytes() const {
  size_t bytes = 0;
  check(driver().cuDeviceTotalMem(&bytes, handle_), "read the size of the GPU's memory");
  return static_cast<int64_t>(bytes);
}

int64_t Gpu::shared_bytes_per_block() const { return attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN); }

int64_t Gpu::attribute(CUdevice_attribute which) const {
  int value = 0;
  check(driver().cuDeviceGetAttribute(&value, which, handle_), "read an attribute of the GPU");
  return value;
}

}  // namespace ingot::runtime
