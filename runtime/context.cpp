#include "runtime/context.h"

#include "runtime/cpu/cpu_device.h"
#include "runtime/cuda/cuda_device.h"
#include "runtime/services.h"

namespace ingot::runtime {
namespace {

std::unique_ptr<Device> make_device(const ingot_context_options& options) {
  switch (options.device.device_type) {
    case kDLCPU: return make_cpu_device(options.allocator);
    case kDLCUDA: return make_cuda_device(options.device.device_id, options.stream, options.allocator);
    default:
      throw Failure(INGOT_INVALID_ARGUMENT, "a context's device must be kDLCPU or kDLCUDA, but has DLPack type ",
                    static_cast<int>(options.device.device_type));
  }
}

const char* target_name(int64_t device_type) { return device_type == kDLCPU ? "the CPU" : "CUDA"; }

void check_version(const ingot_module& module) {
  if (module.runtime_size > services.struct_size)
    throw Failure(INGOT_INCOMPATIBLE_MODULE, "module ", module.name,
                  " was built by a later Ingot, and needs a newer runtime than " INGOT_VERSION);
}

void check_target(const ingot_module& module, DLDevice device) {
  if (module.device_type != device.device_type)
    throw Failure(INGOT_INCOMPATIBLE_MODULE, "module ", module.name, " was built for ", target_name(module.device_type),
                  ", but the context is for ", target_name(device.device_type));
}

void check(ingot_status status) {
  if (status != INGOT_OK) throw ModuleFailure{status};
}

}  // namespace

Context::Context(const ingot_context_options& options)
    : table_(&services),
      host_(make_cpu_device()),
      device_(make_device(options)),
      threads_(options.threads),
      device_workspace_(*device_),
      host_workspace_(*host_),
      staging_(*host_),
      counters_(*device_) {}

ingot_context* Context::handle() { return static_cast<ingot_context*>(this); }

void Context::plan(const ingot_entry& entry) {
  size_t words = INGOT_PLAN_RESULT_SIZES;
  for (int64_t i = 0; i < entry.result_count; ++i) words += entry.arguments[entry.parameter_count + i]->rank;
  plan_.assign(words, 0);
  check(entry.plan(&services, handle(), frame_.words(), plan_.data()));
}

void Context::accept(const ingot_entry& entry, std::span<const ingot_value> values) {
  check_version(*entry.module);
  check_target(*entry.module, device_->id());
  frame_.bind_call(entry, values, device_->id());
  plan(entry);
  frame_.check_result_sizes(plan_.data() + INGOT_PLAN_RESULT_SIZES);
  reserve(entry);
}

void Context::reserve(const ingot_entry& entry) {
  module_ = entry.module;
  device_->select(*module_);
  device_workspace_.reserve(plan_[INGOT_PLAN_DEVICE_BYTES]);
  host_workspace_.reserve(plan_[INGOT_PLAN_HOST_BYTES]);
}

void Context::run(const ingot_entry& entry) {
  check(entry.run(&services, handle(), frame_.words(), device_workspace_.address(), host_workspace_.address()));
}

void Context::call(const ingot_entry& entry, std::span<const ingot_value> values) {
  accept(entry, values);
  run(entry);
}

void Context::prepare(const ingot_entry& entry, std::span<const ingot_value> parameters) {
  check_target(*entry.module, device_->id());
  frame_.add_results(result_sizes(entry, parameters).data());
  reserve(entry);
  is_rehearsing_ = true;
  const ingot_status status = errors_.guard([&] { run(entry); });
  is_rehearsing_ = false;
  check(status);
}

size_t Context::workspace_size(const ingot_entry& entry, std::span<const ingot_value> parameters) {
  result_sizes(entry, parameters);
  return plan_[INGOT_PLAN_DEVICE_BYTES];
}

void Context::release_caches() {
  device_->synchronize();
  constants_.clear();
  for (Buffer* buffer : {&device_workspace_, &host_workspace_, &staging_, &counters_}) buffer->release();
  device_->release_caches();
}

int64_t Context::allocate(size_t bytes) {
  const int64_t address = device_->allocate(bytes);
  lent_[address] = bytes;
  return address;
}

void Context::free(int64_t address) {
  const auto lent = lent_.extract(address);
  if (!lent) throw Failure(INGOT_INVALID_ARGUMENT, "this memory did not come from ingot_allocate on this context");
  device_->free(address, lent.mapped());
}

void Context::profile(const ingot_entry& entry, std::span<const ingot_value> values, int64_t repeats,
                      ingot_step_profile* steps) {
  accept(entry, values);
  Profiler profiler(*device_, entry.step_count, repeats);
  profiler_ = &profiler;
  const ingot_status status = errors_.guard([&] { profiler.measure([&] { run(entry); }, steps); });
  profiler_ = nullptr;
  check(status);
}

std::span<const int64_t> Context::result_sizes(const ingot_entry& entry, std::span<const ingot_value> parameters) {
  check_version(*entry.module);
  frame_.bind_shapes(entry, parameters);
  plan(entry);
  return std::span(plan_).subspan(INGOT_PLAN_RESULT_SIZES);
}

void Context::begin_step(int64_t step, int64_t bytes) {
  if (profiler_) profiler_->begin_step(step, bytes);
}

int64_t Context::constant(int64_t index, const void* bytes, int64_t size) {
  std::unique_ptr<Buffer>& cached = constants_[{module_->fingerprint, index}];
  if (!cached) {
    auto buffer = std::make_unique<Buffer>(*device_);
    if (size > 0) device_->upload(buffer->reserve(size), bytes, size);
    cached = std::move(buffer);
  }
  return cached->address();
}

int64_t Context::counters() {
  constexpr size_t bytes = INGOT_COUNTER_COUNT * sizeof(uint32_t);
  if (!counters_.address()) device_->fill_zero(counters_.reserve(bytes), bytes);
  return counters_.address();
}

}  // namespace ingot::runtime
