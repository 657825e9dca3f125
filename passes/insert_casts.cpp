#include "ir/build.h"
#include "ir/region.h"
#include "passes/passes.h"

namespace ingot {
namespace {

Type as_data(const Type& type) { return {type.evaluated_dtype(), type.shape}; }

Value cast_once(Value x, DType dtype) {
  return x.op() == Op::Constant ? constant(x.graph(), x.attributes().literal, dtype) : cast(x, dtype);
}

// An integer constant as it was written, which may be beyond its own type.
std::optional<Integer> written_integer(Value old) {
  if (old.op() != Op::Constant || !is_integer(old.dtype())) return std::nullopt;
  return std::get<Integer>(old.attributes().literal);
}

// No type holds both u64 and the negative numbers, but a negative number is less than every u64.
Value compare_across_signs(Op op, Value a, Value b) {
  const Value signed_one = is_signed(a.dtype()) ? a : b;
  const bool if_negative = op == Op::NotEqual || (op != Op::Equal && signed_one == a);
  return where(elementwise(Op::Less, {signed_one, constant_like(signed_one, Integer{0})}),
               constant(a.graph(), Integer{if_negative}, DType::Bool),
               elementwise(op, {cast_once(a, DType::U64), cast_once(b, DType::U64)}));
}

// Exact, whatever the two types are.
Value compare_integers(Value old, std::vector<Value> operands) {
  for (const int side : {0, 1}) {
    const std::optional<Integer> number = written_integer(old[side]);
    const DType other = operands[1 - side].dtype();
    if (!number) continue;
    if (fits(*number, other)) {
      operands[side] = cast_once(operands[side], other);
      continue;
    }
    const bool is_left_less = (*number < 0) == (side == 0);
    const bool outcome = old.op() == Op::NotEqual || (old.op() != Op::Equal && is_left_less);
    return broadcast(constant(operands[0].graph(), Integer{outcome}, DType::Bool), old.shape());
  }
  const DType common = promote(operands[0].dtype(), operands[1].dtype(), DType::F64);
  if (is_float(common)) return compare_across_signs(old.op(), operands[0], operands[1]);
  return elementwise(old.op(), {cast_once(operands[0], common), cast_once(operands[1], common)});
}

DType operand_dtype(Value old, Op op) {
  const Type working = working_type(op, types_of(old->operands), old.graph().default_float());
  // A Python float is compared with integers in its own precision, not in the default float's.
  const auto is_float_data = [](Value x) { return is_inexact(x.dtype()) && x.type().origin == Origin::Data; };
  if (is_comparison(op) && !is_float_data(old[0]) && !is_float_data(old[1])) return python_dtype(working.dtype);
  return working.evaluated_dtype();
}

// Exact, as compare_integers is. A value that the vector's type cannot hold lies before or after all of it.
Value search_integers(Value old, Value sorted, Value values) {
  Graph& graph = sorted.graph();
  const Value before = constant(graph, Integer{0}, DType::I64);
  const Value after = size_value(graph, sorted.shape()[0], Origin::Data);
  const auto search_as = [&](DType dtype) {
    return search(old.attributes().combiner, cast(sorted, dtype), cast_once(values, dtype));
  };
  if (const std::optional<Integer> number = written_integer(old[1])) {
    if (!fits(*number, sorted.dtype())) return *number < 0 ? before : after;
    return search_as(sorted.dtype());
  }
  const DType common = promote(sorted.dtype(), values.dtype(), DType::F64);
  if (!is_float(common)) return search_as(common);
  const Value is_beyond = elementwise(Op::Less, {cast(values, DType::I64), before});
  return is_signed(sorted.dtype()) ? where(is_beyond, after, search_as(DType::I64))
                                   : where(is_beyond, before, search_as(DType::U64));
}

Value with_casts(Graph& graph, Value old, std::vector<Value> operands) {
  const DType dtype = old.type().evaluated_dtype();
  if (old.op() == Op::Cast && old[0].type() != old.type())
    return cast_once(old[0].op() == Op::Constant ? rebuild(graph, old[0], {}) : operands[0], dtype);
  if (is_comparison(old.op()) && !is_inexact(old[0].dtype()) && !is_inexact(old[1].dtype()))
    return compare_integers(old, std::move(operands));
  const bool is_search = old.op() == Op::Search;
  if (is_search && !is_inexact(old[0].dtype()) && !is_inexact(old[1].dtype()))
    return search_integers(old, operands[0], operands[1]);
  if (info(old.op()).type_rule.result != TypeRule::Result::Given || is_search) {
    const DType working = operand_dtype(old, is_search ? Op::Less : old.op());
    for (size_t i = 0; i < operands.size(); ++i) {
      const DType wanted = old.op() == Op::Where && i == 0 ? DType::Bool : working;
      // From the old constant: the new one has wrapped if it was beyond 64 bits.
      operands[i] = old[i].op() == Op::Constant ? constant(graph, old[i].attributes().literal, wanted)
                                                : cast(operands[i], wanted);
    }
  }
  if (old.op() == Op::Gather) operands[0] = cast(operands[0], dtype);
  if (old.op() == Op::Constant) return constant(graph, old.attributes().literal, dtype);
  Attributes attributes = old.attributes();
  for (Type& part : attributes.parts) part = as_data(part);
  if (attributes.region) {
    const auto region = std::make_shared<Region>(*attributes.region);
    for (Parameter& parameter : region->body.function.parameters) parameter.type = as_data(parameter.type);
    attributes.region = region;
  }
  return graph.add({old.op(), std::move(operands), as_data(old.type()), std::move(attributes), old.place()});
}

}  // namespace

void insert_casts(Program& program, const PassOptions& /*options*/) {
  program.function = rewrite(program.function, with_casts);
}

}  // namespace ingot
