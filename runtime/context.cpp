#include "runtime/context.h"

#include "runtime/cpu/cpu_device.h"
#include "runtime/cuda/cuda_device.h"
#include "runtime/fields.h"
#include "runtime/nvtx.h"
#include "runtime/services.h"

namespace ingot::runtime {
namespace {

std::unique_ptr<Device> make_device(const ingot_context_options& options, ThreadPool& threads) {
  switch (options.device.device_type) {
    case kDLCPU: return make_cpu_device(threads, options.allocator);
    case kDLCUDA: return make_cuda_device(options.device.device_id, options.stream, options.allocator);
    default:
      throw Failure(INGOT_INVALID_ARGUMENT, "a context's device must be kDLCPU or kDLCUDA, but has DLPack type ",
                    static_cast<int>(options.device.device_type));
  }
}

const char* target_name(int64_t device_type) { return device_type == kDLCPU ? "the CPU" : "CUDA"; }

void check_version(const ingot_entry& entry) {
  const ingot_module& module = *entry.module;
  if (module.runtime_size > services.struct_size)
    throw Failure(INGOT_INCOMPATIBLE_MODULE, "module ", module.name,
                  " was built by a later Ingot, and needs a newer runtime than " INGOT_VERSION);
  // Descriptors may end anywhere after the fields that no call can do without.
  if (!INGOT_HAS_FIELD(module, images) || !INGOT_HAS_FIELD(entry, run))
    throw Failure(INGOT_INCOMPATIBLE_MODULE, "module ", module.name, " has descriptors that are too short");
}

void check_target(const ingot_module& module, DLDevice device) {
  if (module.device_type != device.device_type)
    throw Failure(INGOT_INCOMPATIBLE_MODULE, "module ", module.name, " was built for ", target_name(module.device_type),
                  ", but the context is for ", target_name(device.device_type));
}

void check(ingot_status status) {
  if (status != INGOT_OK) throw ModuleFailure{status};
}

// What such a tensor holds may differ between two calls that look the same.
bool takes_host_tensor(const ingot_entry& entry) {
  return std::ranges::any_of(
      std::span(entry.arguments, entry.parameter_count + entry.result_count), [](const ingot_argument* argument) {
        return (argument->flags & (INGOT_ARGUMENT_HOST | INGOT_ARGUMENT_SCALAR)) == INGOT_ARGUMENT_HOST;
      });
}

void release_all(std::map<int64_t, Buffer>& buffers) {
  for (auto& [index, buffer] : buffers) buffer.release();
}

}  // namespace

Context::Context(const ingot_context_options& options)
    : table_(&services),
      threads_(options.threads),
      host_(make_cpu_device(threads_)),
      device_(make_device(options, threads_)),
      device_workspace_(*device_),
      host_workspace_(*host_),
      staging_(*host_),
      counters_(*device_),
      watcher_(*device_) {}

Context::~Context() { device_->drain(); }

ingot_context* Context::handle() { return static_cast<ingot_context*>(this); }

void Context::plan(const ingot_entry& entry) {
  size_t words = INGOT_PLAN_RESULT_SIZES;
  for (int64_t i = 0; i < entry.result_count; ++i) words += entry.arguments[entry.parameter_count + i]->rank;
  plan_.assign(words, 0);
  check(entry.plan(&services, handle(), frame_.words(), plan_.data()));
}

void Context::accept(const ingot_entry& entry, std::span<const ingot_value> values) {
  check_version(entry);
  check_target(*entry.module, device_->id());
  frame_.bind_call(entry, values, device_->id());
  plan(entry);
  frame_.check_result_sizes(plan_.data() + INGOT_PLAN_RESULT_SIZES);
}

void Context::begin(const ingot_entry& entry, Issue issue) {
  module_ = entry.module;
  device_->begin(*module_, issue);
  watcher_.begin_call();
  device_workspace_.reserve(plan_[INGOT_PLAN_DEVICE_BYTES]);
  host_workspace_.reserve(plan_[INGOT_PLAN_HOST_BYTES]);
}

void Context::run(const ingot_entry& entry) {
  check(entry.run(&services, handle(), frame_.words(), device_workspace_.address(), host_workspace_.address()));
}

// The steps that did run may have put a failure on record, which must not pass for the next call's.
void Context::abandon_call() noexcept {
  device_->abandon();
  ErrorRecord().guard([&] {
    if (!device_->is_capturing()) watcher_.end_call();
  });
}

void Context::call(const ingot_entry& entry, std::span<const ingot_value> values) {
  const Range range(entry);
  const bool is_described = describe_call(call_, entry, values);
  if (is_described && device_->repeat(call_)) return;
  const Device::Scope scope(*device_);
  accept(entry, values);
  begin(entry, Issue::InSegments);
  try {
    run(entry);
  } catch (...) {
    abandon_call();
    throw;
  }
  watcher_.end_call();
  const bool is_repeatable = is_described && !takes_host_tensor(entry) && !watcher_.has_host_failure();
  device_->finish(is_repeatable ? &call_ : nullptr);
}

void Context::prepare(const ingot_entry& entry, std::span<const ingot_value> parameters) {
  const Range range(entry, "prepare ");
  const std::span<const int64_t> sizes = result_sizes(entry, parameters);
  check_target(*entry.module, device_->id());
  frame_.add_results(sizes.data());
  begin(entry, Issue::Never);
  run(entry);
}

void Context::profile(const ingot_entry& entry, std::span<const ingot_value> values, int64_t repeats,
                      ingot_step_profile* steps) {
  const Range range(entry, "profile ");
  accept(entry, values);
  Profiler profiler(*device_, entry.step_count, repeats);
  begin(entry, Issue::AtOnce);
  profiler_ = &profiler;
  const ingot_status status = errors_.guard([&] { profiler.measure([&] { run(entry); }, steps); });
  profiler_ = nullptr;
  if (status != INGOT_OK) abandon_call();
  check(status);
  synchronize();
}

void Context::synchronize() {
  device_->synchronize();
  check(watcher_.report(errors_));
}

std::span<const int64_t> Context::result_sizes(const ingot_entry& entry, std::span<const ingot_value> parameters) {
  check_version(entry);
  frame_.bind_shapes(entry, parameters);
  plan(entry);
  return std::span(plan_).subspan(INGOT_PLAN_RESULT_SIZES);
}

size_t Context::workspace_size(const ingot_entry& entry, std::span<const ingot_value> parameters) {
  result_sizes(entry, parameters);
  return plan_[INGOT_PLAN_DEVICE_BYTES];
}

void Context::release_caches() {
  constants_.clear(release_all);
  for (Buffer* buffer : {&device_workspace_, &host_workspace_, &staging_, &counters_}) buffer->release();
  device_->release_caches();
}

void* Context::allocate(size_t bytes) {
  const Resource memory = device_->allocate(bytes);
  lent_[memory.get()] = memory;
  return memory.get();
}

void Context::free(void* memory) {
  const auto lent = lent_.extract(memory);
  if (!lent) throw Failure(INGOT_INVALID_ARGUMENT, "this memory did not come from ingot_allocate on this context");
  device_->free(std::move(lent.mapped()));
}

void Context::begin_step(int64_t step, int64_t bytes) {
  if (profiler_) profiler_->begin_step(step, bytes);
}

void Context::run_tasks(ingot_task task, int64_t task_count, const int64_t* arguments) {
  if (device_->admit_host()) threads_.run(task, task_count, arguments);
}

int64_t Context::constant(int64_t index, const void* bytes, int64_t size) {
  return constants_.use(module_->fingerprint, release_all)
      .try_emplace(index, *device_)
      .first->second.reserve_filled(bytes, size);
}

int64_t Context::counters() { return counters_.reserve_filled(nullptr, INGOT_COUNTER_COUNT * sizeof(uint32_t)); }

}  // namespace ingot::runtime
