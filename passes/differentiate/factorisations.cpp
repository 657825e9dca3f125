// The tangents of factorisations and solves. As in NumPy, one that reads a triangle does not depend on the other.
#include "passes/differentiate/rules.h"

namespace ingot::derivatives {
namespace {

Value lower(Value x) { return triangle(x, false); }
Value upper(Value x) { return triangle(x, true); }
Value below(Value x) { return triangle(x, false, true); }
Value on_diagonal(Value x) { return upper(lower(x)); }
Value real_part(Value x) { return cast(of(Op::Real, x), x.dtype()); }
Value diagonal(Value x) { return reduce(Op::Reduce, Op::Add, on_diagonal(x), {x.rank() - 1}); }
Value from_lower(Value x) { return below(x) + adjoint(below(x)) + real_part(on_diagonal(x)); }

// A vector as each row of a matrix of this shape.
Value as_rows(Value x, DType dtype, const Shape& shape) {
  Shape row = x.shape();
  row.insert(row.end() - 1, 1);
  return broadcast(reshape(cast(x, dtype), row), shape);
}

// 1 / x, but zero on the diagonal.
Value reciprocal_off_diagonal(Value x) {
  const Value ones = broadcast(number(x, 1), x.shape());
  return (ones - on_diagonal(ones)) / (x + on_diagonal(ones));
}

// T^-1 X, and X T^-1.
Value left_divide(Value t, Value x, RoutineOptions options) { return solve(Op::Substitute, {t, x}, options); }
Value right_divide(Value x, Value t, RoutineOptions options) {
  options.upper = !options.upper;
  return swap_last_axes(left_divide(swap_last_axes(t), swap_last_axes(x), options));
}

Value turned(Value x, const RoutineOptions& options) {
  return options.conjugated ? adjoint(x) : options.transposed ? swap_last_axes(x) : x;
}

// The last pivot cancels out of LU's tangent, so it may be zero, as it is for most singular matrices.
Value with_nonzero_last_pivot(Value factors) {
  Index starts(factors.rank(), 0);
  const Index steps(factors.rank(), 1);
  Shape corner = factors.shape();
  const Size order = corner.back();
  starts.back() = starts.end()[-2] = max(order - 1, 0);
  corner.back() = corner.end()[-2] = min(order, 1);
  return update(factors, unless_zero(slice(factors, starts, steps, corner)), starts, steps);
}

// With F = L^-1 P dA U^-1, L gets the part below the diagonal and U the rest.
Value lu_tangent(Value y, Value t) {
  if (y.shape().back() != y.shape().end()[-2])
    throw Error(y->location, "lu_factor has a derivative only for square matrices");
  const Value factors = with_nonzero_last_pivot(y);
  const Value changed = matmul(upper(factors), solve(Op::LuSolve, {factors, part(y, 1), t}, {}));
  const Value f = below(right_divide(changed, factors, {.upper = true}));
  return f + matmul(below(y), f) + upper(changed - matmul(f, upper(y)));
}

Value lu_solve_tangent(Value y, const TangentOf& tangent_of) {
  const RoutineOptions& options = y.attributes().options;
  const auto solved = [&](Value sides) { return solve(Op::LuSolve, {y[0], y[1], sides}, options); };
  const Value factors = y[0];
  const Value change = tangent_of(factors);
  const Value of_sides = tangent_of(y[2]);
  if (!change) return solved(of_sides);

  // Straight from the matrix, where that is at hand.
  const Value origin = factors.op() == Op::Broadcast ? factors[0] : factors;
  if (origin.op() == Op::Lu)
    return solved(plus(of_sides, -matmul(turned(broadcast(tangent_of(origin[0]), factors.shape()), options), y)));
  if (!options.transposed) {
    const Value inner = left_divide(factors, matmul(below(change), matmul(upper(factors), y)), {.unit_diagonal = true});
    return plus(of_sides ? solved(of_sides) : Value(),
                -left_divide(factors, matmul(upper(change), y) + inner, {.upper = true}));
  }
  const Value halfway = left_divide(turned(factors, options), y[2], {});
  const Value permuted = left_divide(turned(factors, options), halfway, {.upper = true, .unit_diagonal = true});
  const Value through_lower = matmul(turned(upper(factors), options), matmul(turned(below(change), options), permuted));
  return solved(plus(of_sides, -(matmul(turned(upper(change), options), halfway) + through_lower)));
}

Value substitution_tangent(Value y, Value of_matrix, Value of_sides) {
  const RoutineOptions& options = y.attributes().options;
  const Value pushed = of_matrix ? -matmul(triangle(of_matrix, options.upper, options.unit_diagonal), y) : Value();
  return left_divide(y[0], plus(of_sides, pushed), options);
}

Value cholesky_tangent(Value y, Value t) {
  const Value inner = right_divide(left_divide(y, from_lower(t), {}), adjoint(y), {.upper = true});
  return matmul(y, below(inner) + 0.5 * on_diagonal(inner));
}

// Q depends only on the leading square of a wide matrix. R's diagonal stays real.
std::vector<Value> qr_tangents(Value q, Value t) {
  const Value r = part(q, 1);
  const auto leading = [&](Value x) {
    Shape shape = x.shape();
    shape.back() = q.shape().back();
    return corner(x, shape);
  };
  const Value scaled = right_divide(leading(t), leading(r), {.upper = true});
  const Value inner = matmul(adjoint(q), scaled);
  Value turn = below(inner) - adjoint(below(inner));
  if (is_complex(q.dtype())) turn = turn + on_diagonal(inner - real_part(inner));
  const Value of_q = matmul(q, turn - inner) + scaled;
  return {of_q, upper(matmul(adjoint(q), t - matmul(of_q, r)))};
}

std::vector<Value> eigh_tangents(Value y, Value t) {
  const Value values = factorise(Op::Eigh, y[0], {.vectors = true});
  const Value vectors = part(values, 1);
  const Value inner = matmul(adjoint(vectors), matmul(from_lower(t), vectors));
  const Value across = as_rows(values, t.dtype(), t.shape());
  return {of(Op::Real, diagonal(inner)),
          matmul(vectors, inner * reciprocal_off_diagonal(across - swap_last_axes(across)))};
}

std::vector<Value> svd_tangents(Value y, Value t) {
  const Value values = factorise(Op::Svd, y[0], {.vectors = true});
  const Value u = part(values, 1);
  const Value v = adjoint(part(values, 2));
  const Value inner = matmul(adjoint(u), matmul(t, v));
  const Value across = as_rows(values, t.dtype(), inner.shape());
  const Value down = swap_last_axes(across);
  const Value gaps = reciprocal_off_diagonal((across + down) * (across - down));
  const Value inverses = where(equal(values, 0), number(values, 0), 1 / unless_zero(values));
  const auto over_values = [&](Value x) { return x * as_rows(inverses, t.dtype(), x.shape()); };
  // What of x lies outside the span of these vectors turns them too.
  const auto outside = [&](Value vectors, Value x) {
    return over_values(x - matmul(vectors, matmul(adjoint(vectors), x)));
  };
  const Value phases = over_values(on_diagonal(0.5 * (inner - adjoint(inner))));
  const Value of_u = matmul(u, gaps * (inner * across + adjoint(inner * across)) + phases) + outside(u, matmul(t, v));
  const Value of_v = matmul(v, gaps * (down * inner + adjoint(down * inner))) + outside(v, matmul(adjoint(t), u));
  return {of(Op::Real, diagonal(inner)), of_u, adjoint(of_v)};
}

}  // namespace

std::vector<Value> routine_tangents(Value y, const TangentOf& tangent_of) {
  const Value t = tangent_of(y[0]);
  if (y.attributes().options.full_matrices && y[0].shape().back() != y[0].shape().end()[-2])
    throw Error(y->location, "only the reduced form of {} has a derivative", y.op())
        .hint(y.op() == Op::Qr ? "leave out mode" : "pass full_matrices=False");
  switch (y.op()) {
    case Op::Lu: return {lu_tangent(y, t), {}};
    case Op::LuSolve: return {lu_solve_tangent(y, tangent_of)};
    case Op::Substitute: return {substitution_tangent(y, t, tangent_of(y[1]))};
    case Op::Cholesky: return {cholesky_tangent(y, t)};
    case Op::Qr: return qr_tangents(y, t);
    case Op::Eigh: return eigh_tangents(y, t);
    case Op::Svd: return svd_tangents(y, t);
    default: bug("'{}' has no derivative", y.op());
  }
}

}  // namespace ingot::derivatives
