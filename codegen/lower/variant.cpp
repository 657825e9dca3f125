#include "codegen/lower/variant.h"

#include <ingot/module.h>

#include <algorithm>
#include <bit>

#include "codegen/lower/sizes.h"
#include "ir/index_map.h"

namespace ingot::codegen {
namespace {

PowerOfTwo scale_of(const Size& divisor, Variant& variant) {
  for (const Definition& definition : variant.definitions)
    if (const auto* power = std::get_if<PowerOfTwo>(&definition); power != nullptr && power->at_least == divisor)
      return *power;
  return variant.power_of_two(text("scale{}", variant.definitions.size()), divisor);
}

}  // namespace

bool Requirements::is_impossible() const {
  return std::ranges::any_of(nonnegative, [](const Size& size) { return size.bounds().high < 0; }) ||
         std::ranges::any_of(zero, [](const Size& size) { return size.constant().has_value(); });
}

bool Requirements::follows_from(const Requirements& others) const {
  return std::ranges::includes(others.nonnegative, nonnegative) && std::ranges::includes(others.zero, zero) &&
         std::ranges::includes(others.aligned_buffers, aligned_buffers);
}

void Requirements::at_most(const Size& size, const Size& limit) {
  if (!provably_nonnegative(limit - size)) nonnegative.insert(limit - size);
}

void Requirements::equal(const Size& a, const Size& b) {
  if (a != b) zero.insert(a - b);
}

void Requirements::strided(const Buffer& buffer, const std::vector<Size>& strides) {
  const std::vector<Size> actual = buffer.strides();
  for (size_t axis = 0; axis < actual.size(); ++axis)
    if (buffer.shape[axis] != 1) equal(actual[axis], strides[axis]);
}

void Requirements::dense(const Buffer& buffer) { strided(buffer, dense_strides(buffer.shape)); }

// Memory that is not the caller's always is.
void Requirements::aligned(int number, const Buffer& buffer) {
  if (buffer.storage == Buffer::Storage::Parameter || buffer.storage == Buffer::Storage::Result || buffer.donor ||
      buffer.twin)
    aligned_buffers.insert(number);
}

PowerOfTwo Variant::power_of_two(const std::string& name, const Size& at_least) {
  const auto rounded = [](int64_t n) {
    return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(std::max<int64_t>(n, 1))));
  };
  const auto exponent = [](int64_t power) -> int64_t { return std::countr_zero(static_cast<uint64_t>(power)); };
  const int64_t least = rounded(at_least.bounds().low);
  const int64_t most = rounded(at_least.bounds().high);
  if (least == most) return {most, exponent(most), at_least};
  const PowerOfTwo power{Size::variable("launch." + name, {least, most}),
                         Size::variable("launch.log2_" + name, {exponent(least), exponent(most)}), at_least};
  definitions.emplace_back(power);
  return power;
}

Size Variant::abbreviated(const std::string& name, const Size& size) {
  if (size.constant()) return size;
  Size variable = Size::variable("launch." + name, size.bounds());
  definitions.emplace_back(Abbreviation{variable, size});
  return variable;
}

void Variant::adopt(scalar::Function& kernel) {
  all_shared_bytes = shared_bytes;
  std::set<const scalar::Instruction*> used;
  std::vector<const scalar::Instruction*> open(kernel.body.begin(), kernel.body.end());
  while (!open.empty()) {
    const scalar::Instruction* instruction = open.back();
    open.pop_back();
    used.insert(instruction->operands.begin(), instruction->operands.end());
    if (instruction->code == scalar::Code::Array && instruction->flags.is_shared && !instruction->flags.is_pooled)
      all_shared_bytes += instruction->integer() * byte_size(instruction->type.element);
    for (const scalar::Block* block : {&instruction->body, &instruction->otherwise})
      open.insert(open.end(), block->begin(), block->end());
  }
  // Buffers first, as a person would write it.
  std::vector<std::pair<Argument, const scalar::Instruction*>> kept;
  for (size_t i = 0; i < arguments.size(); ++i)
    if (used.contains(kernel.parameters[i])) kept.emplace_back(arguments[i], kernel.parameters[i]);
  std::ranges::stable_sort(kept, {}, [](const auto& pair) { return pair.first.kind; });
  arguments.clear();
  kernel.parameters.clear();
  for (const auto& [argument, parameter] : kept) {
    arguments.push_back(argument);
    kernel.parameters.push_back(parameter);
  }
  function = &kernel;
}

Expr KernelParameters::parameter(const Argument& argument, const std::string& name, const scalar::Type& type) {
  Expr& parameter = parameters_[argument.key()];
  if (!parameter) {
    parameter = builder_.parameter(name, type);
    variant_.arguments.push_back(argument);
  }
  return parameter;
}

const Number* KernelParameters::held(int buffer) const {
  const auto found = held_.find(buffer);
  return found == held_.end() ? nullptr : &found->second;
}

Expr KernelParameters::buffer(int number) {
  return parameter({Argument::Kind::Buffer, number}, scalar::user_name(buffers_[number].name),
                   scalar::Type::pointer(stored_dtype(buffers_[number].dtype), !program_.stores_to(number)));
}

Expr KernelParameters::size(const Size& size, const std::string& name) {
  if (const auto known = size.constant()) {
    if (!fits(*known, index_dtype_)) variant_.requirements.equal(0, 1);
    return builder_.integer(*known, index_dtype_);
  }
  std::string wish = name.empty() ? "size" : name;
  if (size.is_variable() && name.empty()) {
    wish = size.atom()->name;
    std::erase_if(wish, [](char c) { return c == '[' || c == ']'; });
    std::ranges::replace(wish, '.', '_');
    wish = scalar::user_name(wish);
  }
  return parameter({Argument::Kind::Size, 0, size}, wish, {index_dtype_});
}

Expr KernelParameters::wide_size(const Size& size) {
  if (const auto known = size.constant()) return builder_.integer(*known);
  return parameter({Argument::Kind::WideSize, 0, size}, "size", {DType::I64});
}

// A GPU has no instruction for it. With the extent's reciprocal from the host, rounded up to 32 bits, it takes three.
Expr KernelParameters::quotient(Expr index, const Size& extent) {
  const Size divisor = max(extent, 1);
  const bool is_on_gpu = builder_.function().kind == scalar::Function::Kind::CudaKernel;
  if (!is_on_gpu || index_dtype_ != DType::I32 || divisor.constant())
    return divide_nonnegative(scalar::Code::Divide, index, size(divisor));
  constexpr int64_t index_limit = int64_t{1} << 31;
  const Size narrow = min(divisor, index_limit);
  const PowerOfTwo scale = scale_of(narrow, variant_);
  const Expr reciprocal = parameter({Argument::Kind::Reciprocal, 0, ceil_divide(scale.value * index_limit, narrow)},
                                    "reciprocal", {DType::U32});
  const Expr high = prelude_call("high_product", {convert(index, DType::U32) << 1, reciprocal}, DType::U32);
  return convert(high >> convert(size(scale.exponent, "shift"), DType::U32), DType::I32);
}

Digits KernelParameters::digits(Expr index, const Size& extent, const std::string& name) {
  const Expr slow = quotient(index, extent);
  return {slow, index - slow * size(extent, name)};
}

Number KernelParameters::immediate(Value value) {
  if (value.op() == Op::Constant) return make_constant(builder_, value.attributes().literal, value.dtype());
  Number number{value.dtype()};
  const std::string name = value->name.empty() ? "scalar" : scalar::user_name(value->name);
  for (int part = 0; part < part_count(value.dtype()); ++part)
    number.parts.push_back(parameter({Argument::Kind::Immediate, part, 0, value}, name, {held_dtype(value.dtype())}));
  return number;
}

Expr KernelParameters::scratch(DType element, const Size& count) {
  const Argument argument{Argument::Kind::Scratch, static_cast<int>(variant_.arguments.size()), variant_.scratch_bytes};
  // Every element gets a word, which keeps the next array aligned.
  variant_.scratch_bytes = variant_.scratch_bytes + count * 8;
  return parameter(argument, "partials", scalar::Type::pointer(element));
}

void KernelParameters::report_failure(int buffer, Expr offset) {
  const Expr record = parameter({Argument::Kind::Failures}, "failures", scalar::Type::pointer(DType::U64));
  const Expr ticket = convert(size(Variant::first_ticket(), "first_ticket") + buffers_[buffer].position, DType::U64);
  builder_.when(equal(~builder_.load(record, builder_.integer(1)), 0), [&] {
    builder_.add(scalar::Code::AtomicMin, {}, {record, (ticket << +INGOT_TICKET_SHIFT) + convert(offset, DType::U64)});
  });
}

Expr KernelParameters::task() { return parameter({Argument::Kind::Task}, "task", {DType::I64}); }
Expr KernelParameters::in_direction(Expr number, const Size& count) {
  return program_.is_backwards ? size(count - 1, "last_block") - number : number;
}

Expr KernelParameters::counters() {
  return parameter({Argument::Kind::Counters}, "counters", scalar::Type::pointer(DType::U32));
}

}  // namespace ingot::codegen
