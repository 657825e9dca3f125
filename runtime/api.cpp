// The C boundary: ingot/runtime.h.
#include <algorithm>
#include <cstring>

#include "runtime/context.h"
#include "runtime/cpu/fftw.h"
#include "runtime/cpu/openblas.h"
#include "runtime/cuda/cublas.h"
#include "runtime/cuda/cufft.h"
#include "runtime/cuda/cusolver.h"
#include "runtime/cuda/driver.h"
#include "runtime/fields.h"

using namespace ingot::runtime;

namespace {

thread_local ErrorRecord errors_without_context;

struct KnownLibrary {
  const char* name;
  LibraryDescription (*describe)();
};

constexpr KnownLibrary known_libraries[] = {{"cuBLAS", describe_cublas},
                                            {"cuFFT", describe_cufft},
                                            {"cuSOLVER", describe_cusolver},
                                            {"OpenBLAS", describe_openblas},
                                            {"FFTW", describe_fftw}};

void require(bool is_given, const char* name) {
  if (!is_given) throw Failure(INGOT_INVALID_ARGUMENT, name, " must not be NULL");
}

// `size` is what the struct's first version had; anything added later is optional.
void require_struct(const auto* given, size_t size, const char* name) {
  require(given, name);
  if (given->struct_size < size)
    throw Failure(INGOT_INVALID_ARGUMENT, name, "->struct_size must be at least ", size, ", but is ",
                  given->struct_size);
}

// To ignore an option from a later version would be to do other than what was asked.
void refuse_unknown_options(const ingot_context_options& options) {
  const auto* bytes = reinterpret_cast<const unsigned char*>(&options);
  for (size_t offset = sizeof options; offset < options.struct_size; ++offset)
    if (bytes[offset] != 0)
      throw Failure(INGOT_INVALID_ARGUMENT, "options has a field at byte ", offset, " that needs a later runtime");
}

const ingot_entry& checked(const ingot_entry* entry) {
  require(entry, "entry");
  return *entry;
}

std::span<const ingot_value> checked(const ingot_value* values, size_t count) {
  require(values || count == 0, "values");
  return {values, count};
}

ingot_status with_context(ingot_context* context, const auto& action) {
  if (!context) return errors_without_context.guard([] { require(false, "context"); });
  return context->errors().guard(action);
}

ingot_status with_device(ingot_context* context, const auto& action) {
  return with_context(context, [&] {
    Device::Scope scope(context->device());
    action();
  });
}

template <size_t capacity>
void copy_text(char (&to)[capacity], std::string_view text) {
  to[text.copy(to, capacity - 1)] = '\0';
}

}  // namespace

ingot_status ingot_context_create(const ingot_context_options* options, ingot_context** context) {
  return errors_without_context.guard([&] {
    require(context, "context");
    *context = nullptr;
    require_struct(options, offsetof(ingot_context_options, allocator), "options");
    refuse_unknown_options(*options);
    ingot_context_options known{sizeof known, options->device, options->stream, options->threads};
    if (INGOT_HAS_FIELD(*options, allocator)) known.allocator = options->allocator;
    if (!known.allocator.allocate != !known.allocator.free)
      throw Failure(INGOT_INVALID_ARGUMENT, "an allocator needs both of its functions");
    *context = new ingot_context(known);
  });
}

void ingot_context_destroy(ingot_context* context) { delete context; }

ingot_status ingot_context_sync(ingot_context* context) {
  return with_device(context, [&] { context->synchronize(); });
}

ingot_status ingot_context_set_stream(ingot_context* context, void* stream) {
  return with_context(context, [&] { context->device().set_stream(stream); });
}

ingot_status ingot_context_release_caches(ingot_context* context) {
  return with_device(context, [&] { context->release_caches(); });
}

const ingot_error* ingot_context_error(const ingot_context* context) {
  return &(context ? context->errors() : errors_without_context).error();
}

const ingot_entry* ingot_find_entry(const ingot_module* module, const char* name) {
  if (!module || !name) return nullptr;
  for (const ingot_entry* entry : std::span(module->entries, module->entry_count))
    if (std::strcmp(entry->name, name) == 0) return entry;
  return nullptr;
}

ingot_status ingot_call(ingot_context* context, const ingot_entry* entry, const ingot_value* values, size_t count) {
  return with_context(context, [&] { context->call(checked(entry), checked(values, count)); });
}

ingot_status ingot_prepare(ingot_context* context, const ingot_entry* entry, const ingot_value* parameters,
                           size_t count) {
  return with_device(context, [&] { context->prepare(checked(entry), checked(parameters, count)); });
}

ingot_status ingot_workspace_size(ingot_context* context, const ingot_entry* entry, const ingot_value* parameters,
                                  size_t count, size_t* bytes) {
  return with_context(context, [&] {
    require(bytes, "bytes");
    *bytes = context->workspace_size(checked(entry), checked(parameters, count));
  });
}

ingot_status ingot_result_shapes(ingot_context* context, const ingot_entry* entry, const ingot_value* parameters,
                                 size_t count, int64_t* sizes) {
  return with_context(context, [&] {
    const std::span<const int64_t> planned = context->result_sizes(checked(entry), checked(parameters, count));
    require(sizes || planned.empty(), "sizes");
    std::ranges::copy(planned, sizes);
  });
}

ingot_status ingot_allocate(ingot_context* context, size_t bytes, void** memory) {
  return with_device(context, [&] {
    require(memory, "memory");
    *memory = nullptr;
    if (bytes > 0) *memory = context->allocate(bytes);
  });
}

ingot_status ingot_free(ingot_context* context, void* memory) {
  return with_device(context, [&] {
    if (memory) context->free(memory);
  });
}

ingot_status ingot_upload(ingot_context* context, void* device, const void* host, size_t bytes) {
  return with_device(context, [&] {
    if (bytes == 0) return;
    require(device && host, "an upload's addresses");
    context->device().upload(to_address(device), host, bytes);
  });
}

ingot_status ingot_download(ingot_context* context, void* host, const void* device, size_t bytes) {
  return with_device(context, [&] {
    if (bytes == 0) return;
    require(device && host, "a download's addresses");
    context->device().download(host, to_address(device), bytes);
  });
}

ingot_status ingot_profile_call(ingot_context* context, const ingot_entry* entry, const ingot_value* values,
                                size_t count, int64_t repeats, ingot_step_profile* steps) {
  return with_device(context, [&] {
    require(steps || checked(entry).step_count == 0, "steps");
    context->profile(checked(entry), checked(values, count), repeats, steps);
  });
}

ingot_status ingot_profile_copy(ingot_context* context, size_t bytes, int64_t repeats, double* seconds) {
  return with_device(context, [&] {
    require(seconds, "seconds");
    *seconds = profile_copy(context->device(), bytes, repeats);
  });
}

const char* ingot_version(void) { return INGOT_VERSION; }

ingot_status ingot_describe_gpu(int64_t index, ingot_gpu_info* info) {
  return errors_without_context.guard([&] {
    require_struct(info, sizeof *info, "info");
    const Gpu gpu(index);
    copy_text(info->name, gpu.name());
    info->architecture = gpu.architecture();
    info->multiprocessors = gpu.multiprocessors();
    info->memory_bytes = gpu.memory_bytes();
  });
}

ingot_status ingot_describe_library(int64_t index, ingot_library_info* info) {
  return errors_without_context.guard([&] {
    require_struct(info, sizeof *info, "info");
    if (index < 0 || index >= std::ssize(known_libraries))
      throw Failure(INGOT_INVALID_ARGUMENT, "there is no library ", index);
    LibraryDescription description;
    info->name = known_libraries[index].name;
    info->found = errors_without_context.guard([&] { description = known_libraries[index].describe(); }) == INGOT_OK;
    copy_text(info->version, description.version);
    copy_text(info->path, description.path);
  });
}
