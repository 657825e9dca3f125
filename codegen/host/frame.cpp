#include "codegen/host/frame.h"

#include <algorithm>
#include <utility>

#include "codegen/lower/arithmetic.h"

namespace ingot::codegen::host {

Frame::Frame(scalar::Function& function, const Function& entry)
    : builder_(function),
      entry_(entry),
      runtime_(builder_.parameter("runtime", scalar::Type::opaque("const ingot_runtime"))),
      context_(builder_.parameter("context", scalar::Type::opaque("ingot_context"))),
      frame_(builder_.parameter("frame", scalar::Type::pointer(DType::I64, true))),
      sizes_{builder_, DType::I64, [this](const Atom& atom) { return variable(atom); }} {
  function.result = {.element = DType::I32, .c_name = "ingot_status"};
  int64_t position = 0;
  const auto add_argument = [&](const Type& type, bool is_scalar) {
    first_words_.push_back(position);
    position += is_scalar ? part_count(type.dtype) : 1 + 2 * type.rank();
  };
  for (const Parameter& parameter : entry.parameters) add_argument(parameter.type, parameter.is_scalar());
  for (const Output& result : std::span(entry.outputs).first(entry.result_count()))
    add_argument(result.value.type(), false);
  bind_size_names();

  compute_immediates();
}

// Computed at the start, they are in scope everywhere. None of this can trap, and what is not used is dropped.
void Frame::compute_immediates() {
  for (const Value node : live_nodes(*current_))
    if (node.place() == Place::Immediate) immediates_.emplace(node, immediate(node));
  for (const DerivedSize& derived : current_->derived_sizes) define(derived.variable, immediate(derived.value).real());
}

void Frame::within(Value region, const Function& body, const std::function<void()>& work) {
  std::map<Value, Number> arguments;
  for (const Value node : live_nodes(body))
    if (node.op() == Op::Parameter && node.place() == Place::Immediate)
      arguments.emplace(node, immediate(region[node.attributes().parameter]));
  auto outer = std::tuple(std::exchange(current_, &body), std::exchange(immediates_, std::move(arguments)), variables_);
  compute_immediates();
  work();
  std::tie(current_, immediates_, variables_) = std::move(outer);
}

void Frame::bind_size_names() {
  const auto bind = [&](const std::string& name, int position, int axis) {
    if (sources_.try_emplace(name, position, axis).second)
      variables_[name] = given_size(position, axis).named(scalar::user_name(name));
  };
  const std::vector<Parameter>& parameters = entry_.parameters;
  for (int position = 0; position < std::ssize(parameters); ++position)
    if (parameters[position].is_size()) bind(parameters[position].name, position, -1);
  for (int position = 0; position < std::ssize(parameters); ++position)
    for (int axis = 0; axis < parameters[position].type.rank(); ++axis)
      if (const Size& size = parameters[position].type.shape[axis]; size.is_variable())
        bind(size.atom()->name, position, axis);
}

Expr Frame::variable(const Atom& atom) {
  if (const auto known = variables_.find(atom.name); known != variables_.end()) return known->second;
  for (const DerivedSize& derived : current_->derived_sizes)
    if (derived.variable.atom()->name == atom.name) return immediate(derived.value).real();
  bug("the size {} has no value in the host program", atom.name);
}

void Frame::define_strides(const Buffer& parameter) {
  const std::vector<Size> strides = parameter.strides();
  const int rank = static_cast<int>(strides.size());
  for (int axis = 0; axis < rank; ++axis) define(strides[axis], given_size(parameter.position, rank + axis));
}

void Frame::define_variables_of(const Variant& variant) {
  for (const Definition& definition : variant.definitions) {
    if (const auto* abbreviation = std::get_if<Abbreviation>(&definition)) {
      define(abbreviation->variable, size(abbreviation->value));
      continue;
    }
    const auto& power = std::get<PowerOfTwo>(definition);
    const Expr exponent = builder_.add(scalar::Code::BitWidth, {DType::I64}, {size(max(power.at_least - 1, 0))});
    define(power.exponent, exponent);
    std::string name = power.value.atom()->name;
    define(power.value, (1 << exponent).named(name.erase(0, name.find('.') + 1)));
  }
}

// One that a pass made for a kernel is first needed within a branch, and so cannot be remembered.
Number Frame::immediate(Value value) {
  if (const auto known = immediates_.find(value); known != immediates_.end()) return known->second;
  const Number number = compute(value);
  for (const Expr part : number.parts) part.named(scalar::user_name(value->name));
  return number;
}

Number Frame::compute(Value value) {
  if (value.op() == Op::Constant) return make_constant(builder_, value.attributes().literal, value.dtype());
  if (value.op() == Op::SizeValue) return {DType::I64, {size(value.attributes().size)}};
  if (value.op() == Op::Parameter) {
    Number given{is_inexact(value.dtype()) ? python_dtype(value.dtype()) : value.dtype()};
    for (int part = 0; part < part_count(value.dtype()); ++part)
      given.parts.push_back(
          from_bits(word(first_words_[value.attributes().parameter] + part), held_dtype(given.dtype)));
    return cast(given, value.dtype(), Processor::Cpu);
  }
  std::vector<Number> operands;
  for (const Value operand : value->operands) operands.push_back(immediate(operand));
  return lower_elementwise(value.op(), value.dtype(), operands, Processor::Cpu);
}

Expr Frame::words(const std::string& name, const std::vector<Expr>& values) {
  Expr& array = arrays_[name];
  if (!array) array = builder_.array(name, DType::I64, 1);
  builder_.reserve(array, std::ssize(values));
  for (int64_t i = 0; i < std::ssize(values); ++i)
    builder_.store(array, builder_.integer(i), {to_bits(values[i], DType::I64)});
  return array;
}

Expr Frame::call(const char* member, size_t offset, std::vector<Expr> arguments) {
  arguments.insert(arguments.begin(), {runtime_, context_});
  return builder_
      .add(scalar::Code::CallRuntime, *builder_.function().result, arguments,
           {.literal = Integer{offset}, .text = member})
      .named("status");
}

void Frame::return_if_failed(Expr status) {
  builder_.when(builder_.add(scalar::Code::NotEqual, {DType::Bool}, {status, builder_.integer(0, DType::I32)}),
                [&] { builder_.leave(status); });
}

void Frame::finish() {
  builder_.leave(builder_.integer(0, DType::I32));
  remove_dead_code(builder_.function());
}

}  // namespace ingot::codegen::host
