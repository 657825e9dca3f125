#include "runtime/cpu/solvers.h"

#include <algorithm>
#include <cmath>

#include "runtime/cpu/openblas.h"

namespace ingot::runtime {
namespace {

void* find_routine(const LapackShape& p) {
  static constexpr const char* names[][2] = {{"getrf", "getrf"}, {"getrs", "getrs"}, {"potrf", "potrf"},
                                             {"trsm", "trsm"},   {"geqrf", "geqrf"}, {"orgqr", "ungqr"},
                                             {"syevd", "heevd"}, {"gesdd", "gesdd"}};
  const char letter = (is_complex(p.dtype) ? "cz" : "sd")[real_type(p.dtype) == DType::F64];
  return find_in_openblas((letter + concat(names[static_cast<size_t>(p.routine)][is_complex(p.dtype)], "_")).c_str());
}

const void* reference(const Array& array) { return array; }
const void* reference(const int& number) { return &number; }
const void* reference(const char& letter) { return &letter; }

// Fortran takes all by reference, and then the length of each of up to four strings.
template <class... Arguments>
void fortran(void* routine, const Arguments&... arguments) {
  using Function = void(decltype(reference(arguments))..., size_t, size_t, size_t, size_t);
  reinterpret_cast<Function*>(routine)(reference(arguments)..., 1, 1, 1, 1);
}

auto with_reals(DType dtype, const Array& array, const auto& action) {
  return real_type(dtype) == DType::F32 ? action(static_cast<float*>(array)) : action(static_cast<double*>(array));
}

// A length that comes back as a float may have been rounded down.
int read_length(DType dtype, const Array& answer) {
  return with_reals(dtype, answer,
                    [](auto* length) { return to_int(static_cast<int64_t>(std::nextafter(*length, INFINITY)) + 1); });
}

// Looks only at what the routine reads.
bool is_finite(const Lapack& p) {
  const int64_t parts = is_complex(p.dtype) ? 2 : 1;
  return with_reals(p.dtype, p.a, [&](const auto* column) {
    for (int64_t j = 0; j < p.n; ++j, column += p.m * parts) {
      const auto all_finite = [&](int64_t first, int64_t end) {
        return std::all_of(column + first * parts, column + end * parts, [](auto x) { return std::isfinite(x); });
      };
      const bool is_fine =
          p.routine == Routine::Gesvd
              ? all_finite(0, p.m)
              : std::isfinite(column[j * parts]) && (p.has(INGOT_UPPER) ? all_finite(0, j) : all_finite(j + 1, p.m));
      if (!is_fine) return false;
    }
    return true;
  });
}

// OpenBLAS takes NaN for a positive pivot.
int find_bad_pivot(const Lapack& p) {
  const int64_t step = (p.m + int64_t{1}) * (is_complex(p.dtype) ? 2 : 1);
  return with_reals(p.dtype, p.a, [&](const auto* factor) {
    for (int j = 0; j < p.n; ++j)
      if (std::isnan(factor[j * step])) return j + 1;
    return 0;
  });
}

}  // namespace

HostSolver::HostSolver(const Lapack& problem) : problem_(problem), routine_(find_routine(problem)) {
  measure_work();
  work_.reals.address = work_.element_count * byte_size(problem.dtype);
  work_.integers.address = work_.reals.address + work_.real_count * byte_size(real_type(problem.dtype));
}

size_t HostSolver::scratch_bytes() const { return work_.integers.address + work_.integer_count * sizeof(int); }

void HostSolver::measure_work() {
  const Lapack& p = problem_;
  if (p.routine == Routine::Getrs) work_.integer_count = p.m;
  if (p.routine != Routine::Geqrf && p.routine != Routine::Ungqr && p.values.bytes == 0) return;

  const int64_t m = p.m, n = p.n;
  // LAPACK's own sums would overflow without a word.
  const int64_t square_work = !p.has(INGOT_VECTORS)        ? 0
                              : p.routine == Routine::Heev ? 2 * n * n
                                                           : std::max(5 * n * n, 2 * n * (m + n));
  const int bound = to_int(square_work + 8 * n);

  double elements[2] = {}, reals = 0;
  int integers = 0;
  const Work query{{to_address(elements)}, {to_address(&reals)}, {to_address(&integers)}, -1, -1, -1};
  call(p, query);
  work_.element_count = read_length(p.dtype, query.elements);
  if (p.routine == Routine::Heev) work_.integer_count = integers;
  if (p.routine == Routine::Gesvd) work_.integer_count = to_int(8 * n);
  if (is_complex(p.dtype) && p.routine == Routine::Heev) work_.real_count = read_length(p.dtype, query.reals);
  if (is_complex(p.dtype) && p.routine == Routine::Gesvd) work_.real_count = bound;
}

void HostSolver::run(int64_t scratch) const {
  Work work = work_;
  for (Array* array : {&work.elements, &work.reals, &work.integers}) array->address += scratch;
  for (int64_t i = 0; i < problem_.batch; ++i) {
    const Lapack member = problem_.slice(i, 1);
    const int info = solve(member, work);
    if (member.info.bytes > 0) *static_cast<int*>(member.info) = info;
  }
}

int HostSolver::solve(const Lapack& p, const Work& work) const {
  // The pivots may be the user's own, and LAPACK would follow them out of the matrix.
  if (p.routine == Routine::Getrs)
    std::ranges::transform(std::span<const int>(static_cast<const int*>(p.pivots), p.m),
                           static_cast<int*>(work.integers), [&](int row) { return std::clamp(row, 1, p.m); });
  // The routines that iterate would print a complaint.
  if (p.values.bytes > 0 && !is_finite(p)) {
    with_reals(p.dtype, p.values, [&](auto* values) { std::fill_n(values, p.n, NAN); });
    return 1;
  }
  const int info = call(p, work);
  return info == 0 && p.routine == Routine::Potrf ? find_bad_pivot(p) : info;
}

int HostSolver::call(const Lapack& p, const Work& w) const {
  int status = 0;
  const Array info{to_address(&status)};
  const char triangle = p.has(INGOT_UPPER) ? 'U' : 'L', transform = "NTC"[static_cast<int>(p.transform())];
  switch (p.routine) {
    case Routine::Getrf: fortran(routine_, p.m, p.n, p.a, p.m, p.pivots, info); break;
    case Routine::Getrs: fortran(routine_, transform, p.m, p.n, p.factors, p.m, w.integers, p.a, p.m, info); break;
    case Routine::Potrf: fortran(routine_, triangle, p.n, p.a, p.m, info); break;
    case Routine::Trsm:
      fortran(routine_, p.has(INGOT_ON_THE_RIGHT) ? 'R' : 'L', triangle, transform,
              p.has(INGOT_UNIT_DIAGONAL) ? 'U' : 'N', p.m, p.n, one(p.dtype), p.factors, p.order(), p.a, p.m);
      break;
    case Routine::Geqrf: fortran(routine_, p.m, p.n, p.a, p.m, p.tau, w.elements, w.element_count, info); break;
    case Routine::Ungqr:
      fortran(routine_, p.m, p.n, p.reflectors, p.a, p.m, p.tau, w.elements, w.element_count, info);
      break;
    case Routine::Heev: {
      const auto finish = [&](const auto&... rest) {
        fortran(routine_, p.has(INGOT_VECTORS) ? 'V' : 'N', triangle, p.n, p.a, p.m, p.values, w.elements,
                w.element_count, rest..., w.integers, w.integer_count, info);
      };
      is_complex(p.dtype) ? finish(w.reals, w.real_count) : finish();
      break;
    }
    case Routine::Gesvd: {
      const char job = !p.has(INGOT_VECTORS) ? 'N' : p.has(INGOT_FULL_MATRICES) ? 'A' : 'S';
      const auto finish = [&](const auto&... rest) {
        fortran(routine_, job, p.m, p.n, p.a, p.m, p.values, p.u, p.m, p.vh, p.n, w.elements, w.element_count, rest...,
                w.integers, info);
      };
      is_complex(p.dtype) ? finish(w.reals) : finish();
      break;
    }
  }
  return status;
}

}  // namespace ingot::runtime
