#include "ir/type.h"

#include <algorithm>
#include <array>

#include "ir/diagnostic.h"

namespace ingot {
namespace {

// A Python number decides the type only if it is of a higher kind than everything else.
DType common_dtype(std::span<const Type> operands, DType default_float) {
  std::optional<DType> strong;
  DType weak = DType::Bool;
  for (const Type& operand : operands) {
    if (operand.origin != Origin::Weak)
      strong = strong ? promote(*strong, operand.dtype, default_float) : operand.dtype;
    else if (kind_rank(operand.dtype) > kind_rank(weak) || (is_integer(weak) && operand.dtype == DType::U64))
      weak = operand.dtype;
  }
  if (strong && kind_rank(weak) <= kind_rank(*strong)) return *strong;
  if (strong && is_float(*strong)) return complex_dtype(*strong);
  return default_dtype(weak, default_float);
}

[[noreturn]] void refuse(Op op, DType dtype, std::span<const Type> operands) {
  const std::string given = join(operands, [](const Type& type) { return to_string(type); }, " and ");
  if (is_complex(dtype) && info(op).type_rule.on_bool == TypeRule::Action::Keep && op != Op::BitAnd &&
      op != Op::BitOr && op != Op::BitXor && op != Op::Invert)
    throw Error("complex numbers have no order, but {} got {}", op, given).hint("use np.abs(z) or z.real");
  if (dtype == DType::Bool)
    throw Error("{} is not defined for bool, but got {}", op, given).hint("use ^ or ~, or cast to an integer type");
  throw Error("{} is not defined for {} numbers, but got {}", op, is_complex(dtype) ? "complex" : "floating-point",
              given);
}

}  // namespace

std::string to_string(const Type& type) {
  constexpr std::array python_names{"bool", "int", "float", "complex"};
  if (type.origin == Origin::Weak) return python_names[kind_rank(type.dtype)];
  return text("{}[{}]", type.dtype, type.shape.empty() ? "()" : join(type.shape));
}

DType default_dtype(DType weak, DType default_float) {
  if (is_complex(weak)) return complex_dtype(default_float);
  return is_float(weak) ? default_float : weak;
}

Type working_type(Op op, std::span<const Type> operands, DType default_float) {
  const Origin origin = std::ranges::max(operands, {}, &Type::origin).origin;
  if (origin == Origin::Weak) default_float = DType::F64;
  const DType common = common_dtype(op == Op::Where ? operands.subspan(1) : operands, default_float);
  const TypeRule& rule = info(op).type_rule;
  switch (std::array{rule.on_bool, rule.on_integer, rule.on_float, rule.on_complex}[kind_rank(common)]) {
    case TypeRule::Action::Keep: return {common, {}, origin};
    case TypeRule::Action::ToInteger: return {origin == Origin::Weak ? DType::I64 : DType::I8, {}, origin};
    case TypeRule::Action::ToFloat: return {default_float, {}, origin};
    case TypeRule::Action::Refuse: break;
  }
  refuse(op, common, operands);
}

DType result_dtype(Op op, DType working) {
  switch (info(op).type_rule.result) {
    case TypeRule::Result::Same: return working;
    case TypeRule::Result::Bool: return DType::Bool;
    case TypeRule::Result::Real: return real_dtype(working);
    case TypeRule::Result::Complex: return complex_dtype(working);
    case TypeRule::Result::Position: return DType::I64;
    case TypeRule::Result::Given: break;
  }
  bug("the type of '{}' does not follow from its operands", op);
}

}  // namespace ingot
