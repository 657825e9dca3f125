// The primitives that work on whole signals and matrices. The library promotes, broadcasts and normalises for them.
#include <algorithm>

#include "compiler/frontend/primitive.h"
#include "ir/build.h"

namespace ingot::frontend {
namespace {

// A routine takes data. Where its operands are all made from sizes, it runs in 64 bits, as they do.
class Precision {
 public:
  explicit Precision(const std::vector<Value>& operands) : dtype_(operands[0].dtype()) {
    for (const Value operand : operands) {
      if (!is_inexact(operand.dtype()) || is_half(operand.dtype()) || operand.dtype() != dtype_)
        throw Error("operands of one type among f32, f64, c64 and c128 are needed, but got {}", operand.type());
      is_from_sizes_ &= operand.type().origin != Origin::Data;
    }
  }

  Value operand(Value x) const { return cast(x, is_from_sizes_ ? python_dtype(dtype_) : dtype_); }

  Object result(Value x) const {
    if (!is_from_sizes_ || !is_inexact(x.dtype())) return Tensor(x);
    return Tensor(cast(x, is_complex(x.dtype()) ? complex_dtype(dtype_) : real_dtype(dtype_), Origin::Sizes));
  }

 private:
  DType dtype_;
  bool is_from_sizes_ = true;
};

Object transformed(const Call& call, Op op) {
  const Value x = call.value(0);
  const Precision precision({x});
  const std::vector<int> axes = call.axes(1, x.rank());
  if (axes.empty() || is_complex(x.dtype()) == (op == Op::Rfft)) throw Error("{} cannot take {}", op, x.type());
  Shape lengths = x.shape();
  Shape given = x.shape();
  if (op == Op::Irfft) {
    lengths[axes.back()] = call.tracer.size(call.arguments[2]);
    given[axes.back()] = floor_divide(lengths[axes.back()], 2) + 1;
    call.tracer.agree(x.shape()[axes.back()], given[axes.back()], Message::plain("this spectrum has the wrong length"));
  }
  for (const int axis : axes)
    call.tracer.check_bounds(call.tracer.holds(lengths[axis] - 1),
                             "a transform needs at least one point, but got " + Message::of(lengths[axis]));
  return precision.result(transform(op, reshape(precision.operand(x), given), axes, lengths[axes.back()]));
}

void require_matrices(Value a, bool must_be_square) {
  if (a.rank() < 2 || (must_be_square && a.shape().back() != a.shape()[a.rank() - 2]))
    throw Error("{}matrices are needed, but got {}", must_be_square ? "square " : "", a.type());
}

Object factorised(const Call& call, Op op, RoutineOptions options = {}) {
  const Value a = call.value(0);
  require_matrices(a, op == Op::Cholesky || op == Op::Eigh);
  const Precision precision({a});
  const Value node = factorise(op, precision.operand(a), options);
  Objects results;
  for (int number = 0; number <= std::ssize(node.attributes().parts); ++number)
    results.push_back(precision.result(part(node, number)));
  if (results.size() == 1) return results[0];
  if (op == Op::Svd) std::swap(results[0], results[1]);
  return make_tuple(std::move(results));
}

Object singular_values(const Call& call) {
  const std::string mode = to_text(call.arguments[1]);
  return factorised(call, Op::Svd, {.vectors = mode != "values", .full_matrices = mode == "full"});
}

Object solved(Op op, Value a, Value pivots, Value sides, RoutineOptions options) {
  require_matrices(a, true);
  const Shape rows(a.shape().begin(), a.shape().end() - 1);
  if (sides.rank() != a.rank() || !std::equal(rows.begin(), rows.end(), sides.shape().begin()))
    throw Error("cannot solve {} for {}", a.type(), sides.type());
  if (pivots && (pivots.shape() != rows || !is_integer(pivots.dtype())))
    throw Error("{} cannot be the pivots of {}", pivots.type(), a.type());
  const Precision precision({a, sides});
  std::vector operands{precision.operand(a), precision.operand(sides)};
  if (pivots) operands.insert(operands.begin() + 1, cast(pivots, DType::I32));
  return precision.result(solve(op, std::move(operands), options));
}

Object lu_solved(const Call& call) {
  const int64_t trans = call.tracer.integer(call.arguments[3]);
  if (trans < 0 || trans > 2) throw Error("trans must be 0, 1 or 2, but got {}", trans);
  const Value factors = call.value(0);
  return solved(Op::LuSolve, factors, call.value(1), call.value(2),
                {.transposed = trans != 0, .conjugated = trans == 2 && is_complex(factors.dtype())});
}

Object substituted(const Call& call) {
  return solved(Op::Substitute, call.value(0), {}, call.value(1),
                {.upper = !call.flag(2), .unit_diagonal = call.flag(3)});
}

// A library sees a dense matrix as its transpose, so only that can be factored in place.
bool prefers_transpose(const Function& function, Value a) {
  if (a.op() == Op::Parameter) return function.parameters[a.attributes().parameter].access == Access::Donated;
  return a.op() == Op::Transpose && a == swap_last_axes(a[0]) && !prefers_transpose(function, a[0]);
}

Object required(const Call& call) {
  const auto* const kind = std::ranges::find(assertion_kinds, to_text(call.arguments[1]));
  if (kind == assertion_kinds.end()) throw Error("no such kind of failure");
  call.tracer.require(call.tracer.convert(call.value(0), DType::Bool),
                      static_cast<Assertion::Kind>(kind - assertion_kinds.begin()), call.message(2));
  return None();
}

Object collected(const Call& call) {
  Object result;
  const auto run = [&] { result = call.interpreter.call(call.arguments[0], {}); };
  Objects conditions;
  for (const Value holds : call.tracer.collect_requirements(run)) conditions.emplace_back(Tensor::computed(holds));
  return make_tuple({result, make_tuple(std::move(conditions))});
}

// For listings, whose checks are all written out.
Object unchecked(const Call& call) {
  return call.tracer.guarded(call.tracer.truth(false).value,
                             [&] { return call.interpreter.call(call.arguments[0], {}); });
}

// clang-format off
constexpr auto primitives = std::to_array<Primitive>({
    {"fft",               2, [](const Call& c) { return transformed(c, Op::Fft); }},
    {"ifft",              2, [](const Call& c) { return transformed(c, Op::Ifft); }},
    {"rfft",              2, [](const Call& c) { return transformed(c, Op::Rfft); }},
    {"irfft",             3, [](const Call& c) { return transformed(c, Op::Irfft); }},
    {"lu",                1, [](const Call& c) { return factorised(c, Op::Lu); }},
    {"cholesky",          1, [](const Call& c) { return factorised(c, Op::Cholesky); }},
    {"qr",                2, [](const Call& c) { return factorised(c, Op::Qr, {.full_matrices = c.flag(1)}); }},
    {"eigh",              2, [](const Call& c) { return factorised(c, Op::Eigh, {.vectors = c.flag(1)}); }},
    {"svd",               2, singular_values},
    {"lu_solve",          4, lu_solved},
    {"solve_triangular",  4, substituted},
    {"prefers_transpose", 1, [](const Call& c) -> Object { return c.tracer.truth(prefers_transpose(c.tracer.function(), c.value(0))); }},
    {"require",           3, required},
    {"collect",           1, collected},
    {"unchecked",         1, unchecked},
});
// clang-format on

}  // namespace

std::span<const Primitive> routine_primitives() { return primitives; }

}  // namespace ingot::frontend
