#include "compiler/cli/call.h"

#include <algorithm>

#include "compiler/cli/arguments.h"
#include "compiler/cli/console.h"

namespace ingot::cli {
namespace {

std::optional<ingot_gpu_info> choose_gpu(const Invocation& invocation) {
  if (invocation.target == Target::Cpu) return std::nullopt;
  std::optional<ingot_gpu_info> gpu = find_gpu(invocation.device);
  if (!gpu && invocation.target)
    throw Error("{}", last_failure()).hint("--target cpu needs no GPU").blame(Fault::Machine);
  if (!gpu) write_note("running on the CPU, since no GPU was found (`ingot info` says why)");
  return gpu;
}

CompileOptions options_for(const std::optional<ingot_gpu_info>& gpu, const Invocation& invocation) {
  CompileOptions options = invocation.compile_options();
  options.codegen.target = gpu ? Target::Cuda : Target::Cpu;
  if (gpu && invocation.architectures.empty()) {
    options.codegen.architectures = {static_cast<int>(gpu->architecture)};
    options.codegen.keep_ptx = false;
  }
  return options;
}

ingot_value scalar_value(const Array& scalar) {
  const Literal number = scalar.get(0);
  if (const auto* whole = std::get_if<Integer>(&number)) {
    if (*whole < 0) return {INGOT_VALUE_INTEGER, {.integer = static_cast<int64_t>(*whole)}};
    return {INGOT_VALUE_UNSIGNED, {.unsigned_integer = static_cast<uint64_t>(*whole)}};
  }
  const std::complex<double> z = to_complex(number);
  if (is_float(scalar.dtype)) return {INGOT_VALUE_REAL, {.real = z.real()}};
  return {INGOT_VALUE_COMPLEX, {.parts = {z.real(), z.imag()}}};
}

// Undoes INGOT_DTYPE.
DLDataType unpack_dtype(int64_t word) {
  return {static_cast<uint8_t>(word / 256), static_cast<uint8_t>(word % 256), 1};
}

}  // namespace

Call::Call(const Module& module, const Invocation& invocation)
    : arguments_(gather_arguments(module.entries.at(0), invocation)),
      gpu_(choose_gpu(invocation)),
      compiled_(compile(module, options_for(gpu_, invocation))),
      context_(gpu_ ? DLDevice{kDLCUDA, invocation.device} : DLDevice{kDLCPU, 0}, module.entries[0].location.source) {
  for (Array& argument : arguments_) add_operand(std::move(argument));
  add_results();
}

Call::Compiled Call::compile(const Module& module, const CompileOptions& options) {
  const Progress progress("compiling " + module.entries[0].name);
  Compiled compiled{schedule(module, options)};
  compiled.module = load(module, compiled.programs, options);
  return compiled;
}

std::string Call::device_name() const { return gpu_ ? gpu_->name : "CPU"; }

KnownSizes Call::sizes() const {
  KnownSizes sizes;
  auto operand = operands_.begin();
  for (const Parameter& parameter : program().function.parameters) {
    const Array& array = (operand++)->array;
    if (parameter.is_size()) sizes[parameter.name] = static_cast<int64_t>(std::get<Integer>(array.get(0)));
    for (int axis = 0; axis < parameter.type.rank(); ++axis)
      if (const Size& extent = parameter.type.shape[axis]; extent.is_variable())
        sizes[extent.atom()->name] = array.shape[axis];
  }
  return sizes;
}

void Call::add_operand(Array array) {
  const ingot_argument& declared = *entry().arguments[operands_.size()];
  Operand& operand = operands_.emplace_back(Operand{std::move(array)});
  if ((declared.flags & INGOT_ARGUMENT_SCALAR) != 0) {
    values_.push_back(scalar_value(operand.array));
    return;
  }
  std::vector<std::byte>& bytes = operand.array.bytes;
  const bool is_on_gpu = context_.is_gpu() && (declared.flags & INGOT_ARGUMENT_HOST) == 0;
  if (is_on_gpu && !bytes.empty()) {
    operand.copy = context_.allocate(bytes.size());
    if (std::ssize(operands_) <= entry().parameter_count)
      context_.check(ingot_upload(context_.get(), operand.copy.get(), bytes.data(), bytes.size()));
  }
  operand.tensor = {.data = is_on_gpu ? operand.copy.get() : bytes.data(),
                    .device = is_on_gpu ? context_.device() : DLDevice{kDLCPU, 0},
                    .ndim = static_cast<int32_t>(declared.rank),
                    .dtype = unpack_dtype(declared.dtype),
                    .shape = operand.array.shape.data()};
  values_.push_back({INGOT_VALUE_TENSOR, {.tensor = &operand.tensor}});
}

void Call::add_results() {
  const auto results = std::span(program().function.outputs).first(entry().result_count);
  std::vector<int64_t> sizes(1);  // never empty, so that it has an address
  for (const Output& result : results) sizes.resize(sizes.size() + result.value.rank());
  context_.check(ingot_result_shapes(context_.get(), &entry(), values_.data(), values_.size(), sizes.data()));
  auto next = sizes.begin();
  for (const Output& result : results) {
    add_operand(Array::zeros(result.value.dtype(), {next, next + result.value.rank()}));
    next += result.value.rank();
  }
}

std::optional<Error> Call::attempt() {
  context_.check(ingot_call(context_.get(), &entry(), values_.data(), values_.size()));
  return context_.tolerate(ingot_context_sync(context_.get()));
}

std::vector<std::pair<std::string, Array>> Call::run() && {
  if (const std::optional<Error> failure = attempt()) throw Error(*failure);

  std::vector<std::pair<std::string, Array>> outputs;
  const auto collect = [&](int64_t position) {
    auto& [array, copy, tensor] = operands_[position];
    if (copy) context_.check(ingot_download(context_.get(), array.bytes.data(), copy.get(), array.bytes.size()));
    outputs.emplace_back(entry().arguments[position]->name, std::move(array));
  };
  for (int64_t i = 0; i < entry().result_count; ++i) collect(entry().parameter_count + i);
  for (int64_t i = 0; i < entry().parameter_count; ++i)
    if ((entry().arguments[i]->flags & INGOT_ARGUMENT_INOUT) != 0) collect(i);
  return outputs;
}

Call::Timings Call::profile(int repeats) {
  std::vector<ingot_step_profile> steps(std::max<int64_t>(entry().step_count, 1));
  const ingot_status status =
      ingot_profile_call(context_.get(), &entry(), values_.data(), values_.size(), repeats, steps.data());
  steps.resize(entry().step_count);
  return {std::move(steps), context_.tolerate(status)};
}

}  // namespace ingot::cli
