// Stands in for libcuda.so.1: one GPU, whose work is done by the time it is queued.
#include "tests/emulator/driver.h"

#include <cudaTypedefs.h>
#include <dlfcn.h>
#include <elf.h>
#include <sys/mman.h>
#include <unistd.h>

#include <chrono>
#include <cstring>
#include <map>

#include "tests/emulator/fault.h"
#include "tests/emulator/image.h"
#include "tests/emulator/launch.h"
#include "tests/emulator/memory.h"

struct CUctx_st {
  int references = 0;
};

struct CUevent_st {
  std::chrono::steady_clock::time_point time;
};

struct CUkern_st {
  std::string name;
  const ingot::emulator::Kernel* kernel;
};

struct CUlib_st {
  int file;  // stays open, since the loader would take another file with its number for the same library
  void* handle;
  std::map<std::string, CUkern_st> kernels;
};

namespace ingot::emulator {
namespace {

CUctx_st primary_context;
thread_local int pushed_contexts = 0;

CUresult valid_if(bool condition) { return condition ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE; }

CUresult give(auto* result, auto value) {
  *result = value;
  return CUDA_SUCCESS;
}

CUresult in_context(const auto& action) {
  const std::lock_guard lock(device_mutex());
  return has_current_context() ? action() : CUDA_ERROR_INVALID_CONTEXT;
}

void* to_pointer(CUdeviceptr address) { return reinterpret_cast<void*>(address); }

CUresult copy(bool is_valid, void* to, const void* from, size_t bytes) {
  if (is_valid) std::memcpy(to, from, bytes);
  return valid_if(is_valid);
}

// Empty for anything that the stand-in NVRTC did not make.
std::string read_image(const char* image) {
  if (std::strncmp(image, ptx_heading.data(), ptx_heading.size()) == 0) return to_cubin(image);
  if (std::strncmp(image, ELFMAG, SELFMAG) != 0) return {};
  Elf64_Ehdr header;
  std::memcpy(&header, image, sizeof header);
  if (header.e_machine == EM_CUDA) return {};
  return {image, header.e_shoff + header.e_shnum * header.e_shentsize};  // linkers put the section table last
}

// Named as in cuda.h, whose macros add the same suffixes here as in the table below.
namespace api {

CUresult cuGetErrorString(CUresult error, const char** text) {
  switch (error) {
    case CUDA_ERROR_INVALID_VALUE: return give(text, "invalid argument");
    case CUDA_ERROR_OUT_OF_MEMORY: return give(text, "out of memory");
    case CUDA_ERROR_INVALID_CONTEXT: return give(text, "invalid device context");
    case CUDA_ERROR_INVALID_IMAGE: return give(text, "the image was not compiled for the emulator");
    case CUDA_ERROR_NOT_FOUND: return give(text, "named symbol not found");
    default: return CUDA_ERROR_INVALID_VALUE;
  }
}

CUresult cuInit(unsigned flags) { return valid_if(flags == 0); }
CUresult cuDeviceGetCount(int* count) { return give(count, 1); }
CUresult cuDeviceGet(CUdevice* device, int index) { return index == 0 ? give(device, 0) : CUDA_ERROR_INVALID_DEVICE; }
CUresult cuDeviceTotalMem(size_t* bytes, CUdevice) { return give(bytes, device_memory_bytes); }

CUresult cuDeviceGetName(char* name, int capacity, CUdevice) {
  return valid_if(std::snprintf(name, capacity, "Ingot emulator") > 0);
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice) {
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return give(value, 9);
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return give(value, 0);
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return give(value, 4);
    default: return CUDA_ERROR_INVALID_VALUE;
  }
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice) {
  const std::lock_guard lock(device_mutex());
  ++primary_context.references;
  return give(context, &primary_context);
}

CUresult cuDevicePrimaryCtxRelease(CUdevice) {
  const std::lock_guard lock(device_mutex());
  if (primary_context.references-- == 0) fault("the primary context was released more often than retained");
  return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context) {
  if (context != &primary_context) return CUDA_ERROR_INVALID_CONTEXT;
  ++pushed_contexts;
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  if (pushed_contexts-- == 0) fault("a context was popped that had not been pushed");
  return give(context, &primary_context);
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) try {
  return in_context([&] { return bytes == 0 ? CUDA_ERROR_INVALID_VALUE : give(address, allocate(bytes)); });
} catch (const std::bad_alloc&) {
  return CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemFree(CUdeviceptr address) {
  return in_context([&] { return valid_if(release(address)); });
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream) {
  return in_context([&] {
    Window window;
    return copy(window.open(to, bytes, Access::Write), to_pointer(to), from, bytes);
  });
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream) {
  return in_context([&] {
    Window window;
    return copy(window.open(from, bytes, Access::Read), to, to_pointer(from), bytes);
  });
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream) {
  return in_context([&] {
    Window window;
    const bool is_valid = window.open(to, bytes, Access::Write) && window.open(from, bytes, Access::Read);
    return copy(is_valid, to_pointer(to), to_pointer(from), bytes);
  });
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char byte, size_t bytes, CUstream) {
  return in_context([&] {
    Window window;
    if (!window.open(to, bytes, Access::Write)) return CUDA_ERROR_INVALID_VALUE;
    std::memset(to_pointer(to), byte, bytes);
    return CUDA_SUCCESS;
  });
}

CUresult cuStreamSynchronize(CUstream) {
  return in_context([] { return CUDA_SUCCESS; });
}

CUresult cuEventCreate(CUevent* event, unsigned) {
  return in_context([&] { return give(event, new CUevent_st); });
}

CUresult cuEventDestroy(CUevent event) {
  delete event;
  return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream) {
  return in_context([&] { return give(&event->time, std::chrono::steady_clock::now()); });
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return give(milliseconds, std::chrono::duration<float, std::milli>(end->time - start->time).count());
}

CUresult cuLibraryLoadData(CUlibrary* library, const void* image, CUjit_option*, void**, unsigned, CUlibraryOption*,
                           void**, unsigned) {
  const std::string bytes = read_image(static_cast<const char*>(image));
  if (bytes.empty()) return CUDA_ERROR_INVALID_IMAGE;
  const int file = memfd_create("ingot-kernels", MFD_CLOEXEC);
  if (write(file, bytes.data(), bytes.size()) != std::ssize(bytes)) fault("could not store the kernels");
  void* handle = dlopen(("/proc/self/fd/" + std::to_string(file)).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!handle) fault("could not load the kernels: %s", dlerror());
  return give(library, new CUlib_st{file, handle});
}

CUresult cuLibraryUnload(CUlibrary library) {
  dlclose(library->handle);
  close(library->file);
  delete library;
  return CUDA_SUCCESS;
}

CUresult cuLibraryGetKernel(CUkernel* result, CUlibrary library, const char* name) {
  const auto* kernel = static_cast<Kernel*>(dlsym(library->handle, (std::string("ingot_emulated_") + name).c_str()));
  return kernel ? give(result, &(library->kernels[name] = {name, kernel})) : CUDA_ERROR_NOT_FOUND;
}

CUresult cuKernelGetFunction(CUfunction* function, CUkernel kernel) {
  return in_context([&] { return give(function, reinterpret_cast<CUfunction>(kernel)); });
}

CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned blocks_y, unsigned blocks_z, unsigned threads,
                        unsigned threads_y, unsigned threads_z, unsigned dynamic_shared_bytes, CUstream,
                        void** arguments, void** extra) {
  const auto& [name, kernel] = *reinterpret_cast<CUkernel>(function);
  if (blocks_y != 1 || blocks_z != 1 || threads_y != 1 || threads_z != 1 || dynamic_shared_bytes != 0 || extra)
    fault("kernel %s: the emulator takes one-dimensional launches with static shared memory", name.c_str());
  return in_context([&] {
    launch(name.c_str(), *kernel, blocks, threads, arguments);
    return CUDA_SUCCESS;
  });
}

}  // namespace api

// Exactly what the runtime asks for; the casts check each prototype against its version.
void* find_function(std::string_view wanted, int wanted_version) {
#define INGOT_DRIVER_FUNCTION(name, version)        \
  if (wanted == #name && wanted_version == version) \
    return reinterpret_cast<void*>(static_cast<PFN_##name##_v##version>(api::name));
#include "runtime/cuda/driver.def"
#undef INGOT_DRIVER_FUNCTION
  return nullptr;
}

}  // namespace

bool has_current_context() { return pushed_contexts > 0 && primary_context.references > 0; }

}  // namespace ingot::emulator

CUresult cuGetProcAddress(const char* name, void** function, int version, cuuint64_t,
                          CUdriverProcAddressQueryResult* found) {
  *function = ingot::emulator::find_function(name, version);
  if (found) *found = *function ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
  return CUDA_SUCCESS;
}
