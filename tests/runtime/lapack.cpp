// Factorisations and solves, checked by reconstruction. The sizes lie on both sides of each choice between one call for
// the batch and a call for each member.
#include <algorithm>
#include <catch2/generators/catch_generators.hpp>

#include "tests/runtime/matrices.h"

namespace ingot::testing {
namespace {

using Infos = std::vector<int>;

// Runs once for each device and type.
struct Solver {
  int64_t put(const Matrices& x) { return upload(context, x.numbers, dtype); }
  int64_t blank(int64_t count) { return upload(context, Numbers(count, NAN), dtype); }
  int64_t integers(int64_t count) { return context.upload(Infos(count, -7)); }

  Matrices get(int64_t address, int64_t batch, int64_t rows, int64_t columns, bool is_real = false) {
    return {batch, rows, columns,
            download(context, address, batch * rows * columns, is_real ? real_type(dtype) : dtype)};
  }

  void run(int64_t routine, int64_t flags, const Words& sizes, const Words& addresses) {
    context.run([&](const Call& call) {
      return call.runtime.lapack(call.context, routine, dtype, flags, sizes.data(), addresses.data());
    });
  }

  // Gives what the routine leaves of `a`.
  Matrices apply(int64_t routine, int64_t flags, const Matrices& a, Words others, int64_t reflectors = 0) {
    others.insert(others.begin(), put(a));
    run(routine, flags, {a.batch, a.rows, a.columns, reflectors}, others);
    return get(others[0], a.batch, a.rows, a.columns);
  }

  Matrices random(int64_t batch, int64_t rows, int64_t columns) const {
    return random_matrices(batch, rows, columns, dtype);
  }
  // Well conditioned, and unsymmetric.
  Matrices dominant(int64_t batch, int64_t n) const { return random(batch, n, n) + (2. * n + 1) * identity(batch, n); }
  Matrices hermitian(const Matrices& x) const { return x + adjoint(x); }

  void check_close(const Matrices& found, const Matrices& expected) const {
    CHECK(relative_error(found, expected) < tolerance(dtype));
  }
  void check_orthonormal(const Matrices& q) const { check_close(adjoint(q) * q, identity(q.batch, q.columns)); }

  void check_lu(const Matrices& a);
  void check_eigh(const Matrices& a, int64_t flags);
  void check_svd(const Matrices& a, int64_t flags);

  DLDeviceType device = GENERATE(kDLCPU, kDLCUDA);
  int64_t dtype = GENERATE(f32, f64, c64, c128);
  Context context{device};
};

bool is_ascending(const Matrices& values, int sign) {
  const auto signed_value = [&](Number value) { return sign * value.real(); };
  for (int64_t b = 0; b < values.batch; ++b)
    if (!std::ranges::is_sorted(values.member(b).numbers, {}, signed_value)) return false;
  return true;
}

void Solver::check_lu(const Matrices& a) {
  const int64_t k = std::min(a.rows, a.columns), pivots = integers(a.batch * k);
  const Matrices lu = apply(INGOT_GETRF, 0, a, {pivots});
  const Infos rows = context.download<int>(pivots, a.batch * k);
  REQUIRE(std::ranges::all_of(rows, [&](int row) { return 1 <= row && row <= a.rows; }));
  Matrices permuted = a;
  for (int64_t i = 0; i < a.batch * k; ++i)
    for (int64_t j = 0; j < a.columns; ++j) std::swap(permuted(i / k, i % k, j), permuted(i / k, rows[i] - 1, j));
  check_close(triangle(resized(lu, a.rows, k), INGOT_UNIT_DIAGONAL) * triangle(resized(lu, k, a.columns), INGOT_UPPER),
              permuted);
}

void Solver::check_eigh(const Matrices& a, int64_t flags) {
  const int64_t n = a.rows, values = blank(a.batch * n), info = integers(a.batch);
  const Matrices v = apply(INGOT_HEEV, flags | INGOT_VECTORS, triangle(a, flags, NAN), {values, info});
  const Matrices w = get(values, a.batch, n, 1, true);
  CHECK(context.download<int>(info, a.batch) == Infos(a.batch));
  CHECK(is_ascending(w, 1));
  check_orthonormal(v);
  check_close(v * diagonal(w) * adjoint(v), a);

  const int64_t alone = blank(a.batch * n);
  apply(INGOT_HEEV, flags, triangle(a, flags, NAN), {alone, info});
  check_close(get(alone, a.batch, n, 1, true), w);
}

void Solver::check_svd(const Matrices& a, int64_t flags) {
  const int64_t batch = a.batch, m = a.rows, n = a.columns, u_columns = flags & INGOT_FULL_MATRICES ? m : n;
  const Words addresses{blank(batch * n), integers(batch), blank(batch * m * u_columns), blank(batch * n * n)};
  apply(INGOT_GESVD, flags | INGOT_VECTORS, a, addresses);
  const Matrices s = get(addresses[0], batch, n, 1, true), u = get(addresses[2], batch, m, u_columns),
                 vh = get(addresses[3], batch, n, n);
  CHECK(context.download<int>(addresses[1], batch) == Infos(batch));
  CHECK(is_ascending(resized(s, n + 1, 1), -1));
  check_orthonormal(u);
  check_orthonormal(vh);
  check_close(resized(u, m, n) * diagonal(s) * vh, a);

  const int64_t alone = blank(batch * n);
  apply(INGOT_GESVD, 0, a, {alone, addresses[1]});
  check_close(get(alone, batch, n, 1, true), s);
}

TEST_CASE_METHOD(Solver, "LU with partial pivoting", "[lapack]") {
  for (const Words& sizes : {Words{1, 1, 1}, {1, 9, 9}, {3, 9, 9}, {2, 40, 40}, {2, 7, 4}, {2, 4, 7}}) {
    CAPTURE(device, dtype, sizes);
    Matrices a = random(sizes[0], sizes[1], sizes[2]);
    check_lu(a);
    for (int64_t i = 0; i < a.rows; ++i) a(0, i, a.columns / 3) = 0;
    check_lu(a);
  }
}

TEST_CASE_METHOD(Solver, "one LU serves plain, transposed and adjoint solves", "[lapack]") {
  for (const Words& sizes : {Words{1, 6, 1}, {1, 6, 4}, {3, 6, 1}, {3, 6, 9}, {2, 257, 2}}) {
    const int64_t batch = sizes[0], n = sizes[1];
    const Matrices regular = dominant(batch, n), b = random(batch, n, sizes[2]);
    const Matrices a(batch, n, n,
                     [&](int64_t member, int64_t i, int64_t j) { return regular(member, (i + member + 1) % n, j); });
    const int64_t factors = put(a), pivots = integers(batch * n);
    run(INGOT_GETRF, 0, {batch, n, n}, {factors, pivots});
    for (int64_t flags : Words{0, INGOT_TRANSPOSED, INGOT_ADJOINT}) {
      CAPTURE(device, dtype, sizes, flags);
      check_close(transformed(a, flags) * apply(INGOT_GETRS, flags, b, {factors, pivots}), b);
    }
  }
}

TEST_CASE_METHOD(Solver, "pivots that are out of range reach no other memory", "[lapack]") {
  for (int64_t batch : {1, 2}) {
    const Matrices b = random(batch, 2, 1);
    const int64_t pivots = context.upload(Infos{-1'000'000, 1'000'000'000, 1, 2});
    check_close(apply(INGOT_GETRS, 0, b, {put(identity(batch, 2)), pivots}), b);
  }
}

TEST_CASE_METHOD(Solver, "Cholesky reads one triangle", "[lapack]") {
  for (const Words& sizes : {Words{1, 1}, {1, 7}, {3, 7}, {2, 257}})
    for (int64_t flags : Words{0, INGOT_UPPER}) {
      CAPTURE(device, dtype, sizes, flags);
      const int64_t batch = sizes[0], n = sizes[1], info = integers(batch);
      const Matrices a = hermitian(dominant(batch, n)), probe = random(batch, n, std::min<int64_t>(n, 7));
      const Matrices factor = triangle(apply(INGOT_POTRF, flags, triangle(a, flags, NAN), {info}), flags);
      const Matrices lower = flags ? adjoint(factor) : factor;
      CHECK(context.download<int>(info, batch) == Infos(batch));
      check_close(lower * (adjoint(lower) * probe), a * probe);
    }
}

TEST_CASE_METHOD(Solver, "triangular solves of every form", "[lapack]") {
  for (int64_t batch : {1, 3})
    for (int64_t flags = 0; flags < 2 * INGOT_ON_THE_RIGHT; ++flags) {
      if ((flags & INGOT_TRANSPOSED) && (flags & INGOT_ADJOINT)) continue;
      CAPTURE(device, dtype, batch, flags);
      const int64_t n = flags & INGOT_ON_THE_RIGHT ? 3 : 5;
      const Matrices a = .25 * dominant(batch, n), b = random(batch, 5, 3), t = transformed(triangle(a, flags), flags);
      const Matrices x = apply(INGOT_TRSM, flags, b, {put(triangle(a, flags & INGOT_UPPER, NAN))});
      check_close(flags & INGOT_ON_THE_RIGHT ? x * t : t * x, b);
    }
  const Matrices a = triangle(dominant(2, 257), 0), b = random(2, 257, 2);
  check_close(a * apply(INGOT_TRSM, 0, b, {put(a)}), b);
}

TEST_CASE_METHOD(Solver, "QR, reduced and complete", "[lapack]") {
  for (const Words& sizes :
       {Words{1, 1, 1}, {1, 7, 4}, {3, 7, 4}, {3, 4, 7}, {2, 12, 12}, {2, 33, 3}, {1, 65, 3}, {2, 65, 3}, {5, 65, 3}}) {
    CAPTURE(device, dtype, sizes);
    const int64_t batch = sizes[0], m = sizes[1], n = sizes[2], k = std::min(m, n), tau = blank(batch * k);
    const Matrices a = random(batch, m, n), packed = apply(INGOT_GEQRF, 0, a, {tau});
    for (int64_t columns : {k, std::min(m, k + 9)}) {
      const Matrices q = apply(INGOT_UNGQR, 0, resized(packed, m, columns), {tau}, k);
      check_orthonormal(q);
      check_close(q * resized(triangle(packed, INGOT_UPPER), columns, n), a);
    }
  }
}

TEST_CASE_METHOD(Solver, "eigenvalues ascend, with orthonormal vectors", "[lapack]") {
  for (const Words& sizes : {Words{1, 1}, {3, 6}, {1, 32}, {1, 33}, {2, 33}})
    for (int64_t flags : Words{0, INGOT_UPPER}) {
      CAPTURE(device, dtype, sizes, flags);
      check_eigh(hermitian(random(sizes[0], sizes[1], sizes[1])), flags);
    }
}

TEST_CASE_METHOD(Solver, "singular values descend, with orthonormal vectors", "[lapack]") {
  for (const Words& sizes : {Words{1, 1, 1}, {1, 7, 4}, {3, 7, 4}, {3, 5, 1}, {2, 32, 32}, {2, 33, 5}})
    for (int64_t flags : Words{0, INGOT_FULL_MATRICES}) {
      CAPTURE(device, dtype, sizes, flags);
      check_svd(random(sizes[0], sizes[1], sizes[2]), flags);
    }
}

TEST_CASE_METHOD(Solver, "zero, rank-deficient, huge and tiny matrices decompose too", "[lapack]") {
  for (const Words& sizes : {Words{1, 4}, {3, 4}, {1, 33}})
    for (double scale : {0., 1., 0x1p90, 0x1p-90}) {
      CAPTURE(device, dtype, sizes, scale);
      const Matrices x = random(sizes[0], sizes[1], 2), a = scale * hermitian(x * adjoint(x));
      check_eigh(a, 0);
      check_svd(resized(a, a.rows + 1, a.columns), INGOT_FULL_MATRICES);
    }
}

TEST_CASE_METHOD(Solver, "a member that fails harms no other", "[lapack]") {
  for (int64_t n : {4, 33})
    for (int64_t routine : {INGOT_POTRF, INGOT_HEEV, INGOT_GESVD})
      for (double bad : {NAN, -INFINITY, -1000.f}) {
        if (bad == -1000 && routine != INGOT_POTRF) continue;
        CAPTURE(device, dtype, n, routine, bad);
        const auto attempt = [&](const Matrices& a) {
          const int64_t info = integers(3), values = blank(3 * n);
          const bool is_cholesky = routine == INGOT_POTRF;
          const Matrices left = apply(routine, 0, a, is_cholesky ? Words{info} : Words{values, info});
          return std::pair(is_cholesky ? triangle(left, 0) : get(values, 3, n, 1, true),
                           context.download<int>(info, 3));
        };
        Matrices a = hermitian(dominant(3, n));
        const Matrices expected = attempt(a).first;
        a(1, 2, 1) = bad;
        const auto [found, infos] = attempt(a);
        CHECK((infos[0] == 0 && infos[1] != 0 && infos[2] == 0));
        for (int64_t member : {0, 2}) check_close(found.member(member), expected.member(member));
      }
}

TEST_CASE("a batch may be longer than a library takes at once", "[lapack]") {
  Solver solver{GENERATE(kDLCPU, kDLCUDA), f32};
  Matrices a = solver.random(66'000, 1, 1);
  for (Number& number : a.numbers) number += 2;
  const int64_t factors = solver.put(a), pivots = solver.integers(a.batch), info = solver.integers(a.batch);
  solver.run(INGOT_GETRF, 0, {a.batch, 1, 1}, {factors, pivots});
  solver.check_close(solver.apply(INGOT_GETRS, 0, a * a, {factors, pivots}), a);
  solver.apply(INGOT_HEEV, 0, 3 * a, {factors, info});
  solver.check_close(solver.get(factors, a.batch, 1, 1), 3 * a);
}

TEST_CASE("a batch may have more right-hand sides than a batched routine takes", "[lapack]") {
  Solver solver{kDLCUDA, f32};
  const Matrices b = solver.random(2, 1, 524'281);
  solver.check_close(solver.apply(INGOT_TRSM, 0, b, {solver.put(4 * identity(2, 1))}), .25 * b);
}

TEST_CASE_METHOD(Solver, "empty matrices succeed", "[lapack]") {
  for (int64_t routine = INGOT_GETRF; routine <= INGOT_GESVD; ++routine) run(routine, 0, {0, 3, 3, 3}, {0, 0, 0});
  for (int64_t routine : {INGOT_GETRF, INGOT_GETRS, INGOT_TRSM, INGOT_GEQRF, INGOT_UNGQR})
    run(routine, 0, {2, 3, 0, 0}, {0, 0, 0});
  const int64_t info = integers(2);
  run(INGOT_POTRF, 0, {2, 0, 0}, {0, info});
  CHECK(context.download<int>(info, 2) == Infos(2));
  check_eigh(random(2, 0, 0), 0);
  for (int64_t m : {3, 70}) check_svd(random(2, m, 0), INGOT_FULL_MATRICES);
}

TEST_CASE_METHOD(Solver, "sizes that a routine cannot take are refused", "[lapack]") {
  Module f(device);
  const auto status = [&](int64_t routine, const Words& sizes) {
    f.run = [&](const Call& call) {
      return call.runtime.lapack(call.context, routine, dtype, 0, sizes.data(), Words(5).data());
    };
    return context.call(f);
  };
  CHECK(status(INGOT_GETRF, {1, int64_t{1} << 31, 1}) == INGOT_INVALID_ARGUMENT);
  CHECK(status(INGOT_POTRF, {1, 3, 2}) == INGOT_INTERNAL_ERROR);
  CHECK(status(INGOT_GESVD, {1, 2, 3}) == INGOT_INTERNAL_ERROR);
  CHECK(status(INGOT_UNGQR, {1, 3, 2, 3}) == INGOT_INTERNAL_ERROR);
  CHECK(status(99, {1, 3, 3}) == INGOT_INTERNAL_ERROR);
}

}  // namespace
}  // namespace ingot::testing
