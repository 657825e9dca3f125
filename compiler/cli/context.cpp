#include "compiler/cli/context.h"

#include "compiler/files/source_file.h"

namespace ingot::cli {

std::optional<ingot_gpu_info> find_gpu(int index) {
  ingot_gpu_info gpu{.struct_size = sizeof(ingot_gpu_info)};
  return ingot_describe_gpu(index, &gpu) == INGOT_OK ? std::optional(gpu) : std::nullopt;
}

std::string last_failure() { return ingot_context_error(nullptr)->message; }

Context::Context(DLDevice device, std::shared_ptr<const Source> source) : device_(device), source_(std::move(source)) {
  const ingot_context_options options{.struct_size = sizeof(ingot_context_options), .device = device};
  ingot_context* created = nullptr;
  check(ingot_context_create(&options, &created));
  context_.reset(created);
}

Location Context::locate(const ingot_error& error) const {
  if (error.file == nullptr) return {};
  const auto at = [&](std::shared_ptr<const Source> source) {
    return Location{std::move(source), static_cast<int>(error.line), static_cast<int>(error.column)};
  };
  if (error.file == source_->path) return at(source_);
  try {
    return at(read_source(error.file));
  } catch (const Error&) {
    return at(std::make_shared<const Source>(Source{error.file}));
  }
}

void Context::check(ingot_status status) const {
  if (const std::optional<Error> failure = tolerate(status)) throw Error(*failure);
}

std::optional<Error> Context::tolerate(ingot_status status) const {
  if (status == INGOT_OK) return std::nullopt;
  const ingot_error& error = *ingot_context_error(get());
  switch (status) {
    case INGOT_SINGULAR:
    case INGOT_NOT_POSITIVE_DEFINITE:
    case INGOT_NO_CONVERGENCE:
    case INGOT_INDEX_OUT_OF_RANGE:
    case INGOT_ASSERTION_FAILED: return Error(locate(error), "{}", error.message);
    case INGOT_INVALID_ARGUMENT:
    case INGOT_CHECK_FAILED: throw Error(locate(error), "{}", error.message);
    case INGOT_NO_DEVICE:
    case INGOT_MISSING_LIBRARY:
    case INGOT_OUT_OF_MEMORY:
    case INGOT_DEVICE_ERROR: throw Error("{}", error.message).blame(Fault::Machine);
    default: bug("{}", error.message);
  }
}

Context::Memory Context::allocate(size_t bytes) const {
  void* memory = nullptr;
  check(ingot_allocate(get(), bytes, &memory));
  return {memory, [context = get()](void* unused) { ingot_free(context, unused); }};
}

}  // namespace ingot::cli
