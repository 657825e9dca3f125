#include "ir/op.h"

#include <array>
#include <cmath>

namespace ingot {
namespace {

using enum TypeRule::Action;
using Result = TypeRule::Result;

// clang-format off
//                           bool       integer  float   complex
constexpr TypeRule special   {Keep,      Keep,    Keep,   Keep,   Result::Given};
constexpr TypeRule any       {Keep,      Keep,    Keep,   Keep};
constexpr TypeRule numeric   {Refuse,    Keep,    Keep,   Keep};
constexpr TypeRule counting  {ToInteger, Keep,    Keep,   Keep};
constexpr TypeRule real      {ToInteger, Keep,    Keep,   Refuse};
constexpr TypeRule ordered   {Keep,      Keep,    Keep,   Refuse};
constexpr TypeRule inexact   {ToFloat,   ToFloat, Keep,   Keep};
constexpr TypeRule floating  {ToFloat,   ToFloat, Keep,   Refuse};
constexpr TypeRule bits      {Keep,      Keep,    Refuse, Refuse};
constexpr TypeRule integer   {ToInteger, Keep,    Refuse, Refuse};
constexpr TypeRule equality  {Keep,      Keep,    Keep,   Keep,   Result::Bool};
constexpr TypeRule ordering  {Keep,      Keep,    Keep,   Refuse, Result::Bool};
constexpr TypeRule float_test{ToFloat,   ToFloat, Keep,   Refuse, Result::Bool};
constexpr TypeRule magnitude {Keep,      Keep,    Keep,   Keep,   Result::Real};
constexpr TypeRule pairing   {ToFloat,   ToFloat, Keep,   Refuse, Result::Complex};
constexpr TypeRule position  {Keep,      Keep,    Keep,   Refuse, Result::Position};
// clang-format on

constexpr OpTraits none;
constexpr OpTraits commutative{.commutative = true};
constexpr OpTraits rounds{.rounds = true};

// These pick the f64 overload of a math function, if it has the arity.
template <class... Arguments>
struct Pick {
  using Function = double (*)(Arguments...);
  static Function from(Function function) { return function; }
  static Function from(std::conditional_t<sizeof...(Arguments) == 1, double (*)(double, double), double (*)(double)>) {
    return nullptr;
  }
  static Function from() { return nullptr; }
};

constexpr std::array ops{
#define INGOT_OP(id, ...) Op::id,
#include "ir/ops.def"
#undef INGOT_OP
};

}  // namespace

const OpInfo& info(Op op) {
  static const std::array table{
#define INGOT_OP(id, spelling, arity, kind, rule, traits, cost, libm) \
  OpInfo{spelling,                                                    \
         arity,                                                       \
         OpKind::kind,                                                \
         rule,                                                        \
         traits,                                                      \
         cost,                                                        \
         #libm,                                                       \
         Pick<double>::from(libm),                                    \
         Pick<double, double>::from(libm)},
#include "ir/ops.def"
#undef INGOT_OP
  };
  return table[static_cast<size_t>(op)];
}

std::span<const Op> all_ops() { return ops; }

std::optional<Op> find_op(std::string_view spelling) {
  for (const Op op : ops)
    if (to_string(op) == spelling) return op;
  return std::nullopt;
}

}  // namespace ingot
