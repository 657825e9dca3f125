// The primitives, as ops.def describes them.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace ingot {

enum class Op : uint8_t {
#define INGOT_OP(id, ...) id,
#include "ir/ops.def"
#undef INGOT_OP
};

enum class OpKind : uint8_t {
  Leaf,
  Elementwise,
  View,
  Update,
  Reduction,
  Scan,
  Contraction,
  Gather,
  Scatter,
  Transfer,
  Routine,
  Part,
  Call,
  Region,
  Derivative
};

// What an op does with the type to which its operands promote.
struct TypeRule {
  enum class Action : uint8_t { Keep, ToInteger, ToFloat, Refuse };
  enum class Result : uint8_t { Same, Bool, Real, Complex, Position, Given };
  Action on_bool, on_integer, on_float, on_complex;
  Result result = Result::Same;
};

struct OpTraits {
  bool commutative = false;
  bool rounds = false;  // to a whole number
};

struct OpInfo {
  std::string_view spelling;  // NumPy's, where it has one
  int arity;
  OpKind kind;
  TypeRule type_rule;
  OpTraits traits;
  int cost;
  std::string_view libm;  // the f64 form, or empty
  double (*libm_unary)(double);
  double (*libm_binary)(double, double);
};

const OpInfo& info(Op op);
std::span<const Op> all_ops();
std::optional<Op> find_op(std::string_view spelling);

inline OpKind kind(Op op) { return info(op).kind; }
inline std::string_view to_string(Op op) { return info(op).spelling; }
inline bool is_transform(Op op) { return op >= Op::Fft && op <= Op::Irfft; }
inline bool is_comparison(Op op) { return info(op).arity == 2 && info(op).type_rule.result == TypeRule::Result::Bool; }

}  // namespace ingot
