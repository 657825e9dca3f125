// Stands in for libcuda.so.1: one GPU, with its memory and kernels.
#include <dlfcn.h>
#include <elf.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <map>
#include <sstream>

#include "tests/emulator/api.h"
#include "tests/emulator/fault.h"
#include "tests/emulator/host_compiler.h"
#include "tests/emulator/image.h"
#include "tests/emulator/launch.h"
#include "tests/emulator/stream.h"

struct CUctx_st {
  std::vector<ingot::emulator::Counted> references;
};

struct CUkern_st {
  std::string name;
  const ingot::emulator::Kernel* kernel;
  std::weak_ptr<void> library;
  int max_dynamic_shared_bytes;
};

struct CUlib_st {
  int file;  // stays open, since the loader would take another file with its number for the same library
  std::shared_ptr<void> handle;
  std::map<std::string, CUkern_st> kernels;
  ingot::emulator::Counted counted;
};

namespace ingot::emulator {
namespace {

CUctx_st& primary_context = *new CUctx_st;  // a context may outlive static objects
thread_local int pushed_contexts = 0;
thread_local bool is_in_callback = false;

void* to_pointer(CUdeviceptr address) { return reinterpret_cast<void*>(address); }

// A range of device memory that some work uses.
struct Range {
  CUdeviceptr address;
  Access access;
};

CUresult submit_on_memory(CUstream stream, const char* kind, const std::vector<Range>& ranges, size_t bytes,
                          const auto& action) {
  if (!std::ranges::all_of(ranges, [&](const Range& range) { return find_buffer(range.address, bytes); }))
    return CUDA_ERROR_INVALID_VALUE;
  return submit(stream, {kind, [=] {
                           Window window;
                           for (const auto& [address, access] : ranges)
                             if (!window.open(address, bytes, access))
                               fault("a %s in a graph uses memory that was freed", kind);
                           action();
                         }});
}

std::string compile_file(const std::string& path) {
  std::ostringstream source;
  source << std::ifstream(path).rdbuf();
  const auto [object, log] = compile_for_host(source.str());
  if (object.empty()) fault("could not compile %s: %s", path.c_str(), log.c_str());
  return object;
}

// Code for a real GPU is compiled afresh from its source: the runtime's own, or what INGOT_EMULATOR_SOURCE names.
std::string compile_afresh(const char* image) {
  constexpr std::pair<const char*, const char*> files[] = {{".entry ingot_set_condition", "conditionals.cu"},
                                                           {".entry ingot_list_pointers", "helpers.cu"},
                                                           {".entry ingot_sort_runs", "sorter.cu"}};
  for (const auto& [entry, file] : files)
    if (std::strstr(image, entry)) return compile_file(std::string(INGOT_OWN_KERNELS) + file);
  const char* path = std::getenv("INGOT_EMULATOR_SOURCE");
  return path ? compile_file(path) : "";
}

// Empty if it cannot be run.
std::string read_image(const char* image) {
  if (std::strncmp(image, ptx_heading.data(), ptx_heading.size()) == 0) return to_cubin(image);
  if (std::strncmp(image, ELFMAG, SELFMAG) != 0) return compile_afresh(image);
  Elf64_Ehdr header;
  std::memcpy(&header, image, sizeof header);
  if (header.e_machine == EM_CUDA) return compile_afresh(image);
  return {image, header.e_shoff + header.e_shnum * header.e_shentsize};  // linkers put the section table last
}

}  // namespace

namespace api {

CUresult cuGetErrorString(CUresult error, const char** text) {
  switch (error) {
    case CUDA_ERROR_INVALID_VALUE: return give(text, "invalid argument");
    case CUDA_ERROR_OUT_OF_MEMORY: return give(text, "out of memory");
    case CUDA_ERROR_INVALID_CONTEXT: return give(text, "invalid device context");
    case CUDA_ERROR_INVALID_IMAGE: return give(text, "the image was not compiled for the emulator");
    case CUDA_ERROR_NOT_FOUND: return give(text, "named symbol not found");
    case CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED: return give(text, "operation not permitted when stream is capturing");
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
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return give(value, 40);
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: return give(value, max_shared_bytes);
    default: return CUDA_ERROR_INVALID_VALUE;
  }
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice) {
  primary_context.references.emplace_back();
  return give(context, &primary_context);
}

CUresult cuDevicePrimaryCtxRelease(CUdevice) {
  if (primary_context.references.empty()) fault("the primary context was released more often than retained");
  primary_context.references.pop_back();
  return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext* context) { return give(context, pushed_contexts > 0 ? &primary_context : nullptr); }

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
  if (const CUresult result = in_context(check_capture_mode); result != CUDA_SUCCESS) return result;
  return bytes == 0 ? CUDA_ERROR_INVALID_VALUE : give(address, allocate(bytes));
} catch (const std::bad_alloc&) {
  return CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemFree(CUdeviceptr address) {
  const CUresult result = in_context(check_capture_mode);
  return result == CUDA_SUCCESS ? valid_if(release(address)) : result;
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
  return submit_on_memory(stream, "copy", {{to, Access::Write}}, bytes,
                          [=] { std::memcpy(to_pointer(to), from, bytes); });
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return submit_on_memory(stream, "copy", {{from, Access::Read}}, bytes,
                          [=] { std::memcpy(to, to_pointer(from), bytes); });
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return submit_on_memory(stream, "copy", {{to, Access::Write}, {from, Access::Read}}, bytes,
                          [=] { std::memcpy(to_pointer(to), to_pointer(from), bytes); });
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char byte, size_t bytes, CUstream stream) {
  return submit_on_memory(stream, "fill", {{to, Access::Write}}, bytes,
                          [=] { std::memset(to_pointer(to), byte, bytes); });
}

CUresult cuLibraryLoadData(CUlibrary* library, const void* image, CUjit_option*, void**, unsigned, CUlibraryOption*,
                           void**, unsigned) {
  const std::string bytes = read_image(static_cast<const char*>(image));
  if (bytes.empty()) return CUDA_ERROR_INVALID_IMAGE;
  const int file = memfd_create("ingot-kernels", MFD_CLOEXEC);
  if (write(file, bytes.data(), bytes.size()) != std::ssize(bytes)) fault("could not store the kernels");
  void* handle = dlopen(("/proc/self/fd/" + std::to_string(file)).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!handle) fault("could not load the kernels: %s", dlerror());
  return give(library, new CUlib_st{file, {handle, dlclose}});
}

CUresult cuLibraryUnload(CUlibrary library) {
  library->handle.reset();
  close(library->file);
  delete library;
  return CUDA_SUCCESS;
}

CUresult cuLibraryGetKernel(CUkernel* result, CUlibrary library, const char* name) {
  const auto* kernel =
      static_cast<Kernel*>(dlsym(library->handle.get(), (std::string("ingot_emulated_") + name).c_str()));
  if (!kernel) return CUDA_ERROR_NOT_FOUND;
  const int spare_shared_bytes = std::max(default_shared_bytes - static_shared_bytes(*kernel), 0);
  return give(result, &(library->kernels[name] = {name, kernel, library->handle, spare_shared_bytes}));
}

CUresult cuKernelGetFunction(CUfunction* function, CUkernel kernel) {
  return in_context([&] { return give(function, reinterpret_cast<CUfunction>(kernel)); });
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction function) {
  if (attribute == CU_FUNC_ATTRIBUTE_PTX_VERSION) return give(value, 90);
  if (attribute != CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES) return CUDA_ERROR_INVALID_VALUE;
  return give(value, static_shared_bytes(*reinterpret_cast<CUkernel>(function)->kernel));
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  CUkern_st& loaded = *reinterpret_cast<CUkernel>(function);
  if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES ||
      value > max_shared_bytes - static_shared_bytes(*loaded.kernel))
    return CUDA_ERROR_INVALID_VALUE;
  return give(&loaded.max_dynamic_shared_bytes, value);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* given, CUfunction function, void** arguments, void** extra) {
  const auto& [name, kernel, library, allowed_shared_bytes] = *reinterpret_cast<CUkernel>(function);
  const CUlaunchConfig grid = *given;
  if (grid.gridDimY != 1 || grid.gridDimZ != 1 || grid.blockDimY != 1 || grid.blockDimZ != 1 || extra)
    fault("kernel %s: the emulator takes one-dimensional launches", name.c_str());
  if (std::cmp_greater(grid.sharedMemBytes, allowed_shared_bytes)) return CUDA_ERROR_INVALID_VALUE;
  const bool starts_early =
      std::ranges::count(std::span(grid.attrs, grid.numAttrs), CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                         &CUlaunchAttribute::id) > 0;
  std::vector<std::string> copies;
  for (const Parameter& parameter : std::span(kernel->parameters, kernel->parameter_count))
    copies.emplace_back(static_cast<const char*>(*arguments++), parameter.bytes);
  const auto run = [name, kernel, library, grid, starts_early, copies]() mutable {
    if (library.expired()) fault("kernel %s was launched after its library was unloaded", name.c_str());
    std::vector<void*> pointers;
    for (std::string& copy : copies) pointers.push_back(copy.data());
    kernel->machine->has_waited = false;
    launch(name.c_str(), *kernel, grid.gridDimX, grid.blockDimX, grid.sharedMemBytes, pointers.data());
    if (starts_early && !kernel->machine->has_waited)
      fault("race: kernel %s was started early, but does not wait", name.c_str());
  };
  return submit(grid.hStream, {"kernel", run});
}

}  // namespace api

namespace {

// These let go of what they are given even when they fail, which they do to report an earlier error.
bool releases(std::string_view function) {
  return function == "cuMemFree" || function == "cuCtxPopCurrent" || function.ends_with("Destroy") ||
         function.ends_with("Release") || function.ends_with("Unload");
}

CUresult serve(const char* function, const auto& action) {
  if (is_in_callback) fault("a callback called %s", function);
  const std::lock_guard lock(device_mutex());
  // A capture that fails has ended all the same, so that function sees to its own refusal.
  if (function == std::string_view("cuStreamEndCapture")) return action();
  // This one cannot fail, and a refusal would leave later tests in the wrong mode.
  if (function == std::string_view("cuThreadExchangeStreamCaptureMode") || !is_refused(function)) return action();
  if (releases(function)) action();
  return CUDA_ERROR_OUT_OF_MEMORY;
}

void* find_function(std::string_view wanted, int wanted_version) {
#define INGOT_DRIVER_FUNCTION(name, version)                             \
  if (wanted == #name && wanted_version == version)                      \
    return reinterpret_cast<void*>(static_cast<PFN_##name##_v##version>( \
        [](auto... arguments) -> CUresult { return serve(#name, [&] { return api::name(arguments...); }); }));
#include "runtime/cuda/driver.def"
#undef INGOT_DRIVER_FUNCTION
  return nullptr;
}

}  // namespace

void call_back(void (*function)(void*), void* argument) {
  is_in_callback = true;
  function(argument);
  is_in_callback = false;
}

bool has_current_context() { return pushed_contexts > 0 && !primary_context.references.empty(); }

}  // namespace ingot::emulator

CUresult cuGetProcAddress(const char* name, void** function, int version, cuuint64_t,
                          CUdriverProcAddressQueryResult* found) {
  *function = ingot::emulator::find_function(name, version);
  if (found) *found = *function ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
  return CUDA_SUCCESS;
}
