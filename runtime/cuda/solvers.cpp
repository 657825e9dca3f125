#include "runtime/cuda/solvers.h"

#include <climits>
#include <utility>

#include "runtime/cuda/libraries.h"

namespace ingot::runtime {
namespace {

constexpr int max_batched_order = 512;              // beyond it, one matrix keeps a GPU busy
constexpr int max_jacobi_order = 32;                // these iterate within one block
constexpr int max_lone_q_rows = 64;                 // up to here, one block is as quick as cuSOLVER's many launches
constexpr int max_batched_sides = 524'280;          // trsmBatched has failed with more right-hand sides
constexpr int64_t max_lu_bytes = int64_t{1} << 30;  // of scratch
constexpr int64_t max_eigen_batch = 16'384, max_eigen_bytes = int64_t{1} << 30;  // XsyevBatched refuses twice these

Array pointers(Libraries& l, Pass& pass, const Lapack& p, Array members) {
  return l.helpers().list_pointers(pass, members, p.batch);
}

template <class Integer>
Lapack with_copied_pivots(Libraries& l, Pass& pass, Lapack p) {
  const Array given = std::exchange(p.pivots, pass.take(p.batch, p.m * sizeof(Integer)));
  l.helpers().copy_pivots(pass, p, p.pivots, given, p.m);
  return p;
}

void getrf(Libraries& l, Pass& pass, const Lapack& p) {
  Lapack wide = p;
  wide.pivots = pass.take(1, p.k() * sizeof(int64_t));
  l.cusolver().getrf(pass, wide);
  l.helpers().copy_pivots(pass, p, p.pivots, wide.pivots, p.k());
}

// cuBLAS tells which members have a zero pivot, but what it leaves of those is no factorisation.
void getrf_batched(Libraries& l, Pass& pass, const Lapack& p) {
  const Array originals = pass.take(p.batch, p.a.bytes), zero_pivots = pass.take(p.batch, sizeof(int));
  if (!pass.is_rehearsal())
    check(driver().cuMemcpyDtoDAsync(originals.address, p.a.address, p.batch * p.a.bytes, pass.stream()),
          "copy matrices");
  l.cublas().getrf_batched(pass, p, pointers(l, pass, p, p.a), zero_pivots);
  l.helpers().refactor(pass, p, originals, zero_pivots);
}

void getrs(Libraries& l, Pass& pass, const Lapack& p) {
  l.cusolver().getrs(pass, with_copied_pivots<int64_t>(l, pass, p));
}

void getrs_batched(Libraries& l, Pass& pass, const Lapack& p) {
  const Array a = pointers(l, pass, p, p.a), factors = pointers(l, pass, p, p.factors);
  l.cublas().getrs_batched(pass, with_copied_pivots<int>(l, pass, p), a, factors);
}

void potrf(Libraries& l, Pass& pass, const Lapack& p) {
  l.cusolver().potrf(pass, p);
  l.helpers().find_nan_pivots(pass, p);
}

void potrf_batched(Libraries& l, Pass& pass, const Lapack& p) {
  l.cusolver().potrf_batched(pass, p, pointers(l, pass, p, p.a));
  l.helpers().find_nan_pivots(pass, p);
}

void trsm(Libraries& l, Pass& pass, const Lapack& p) { l.cublas().trsm(pass, p); }

void trsm_batched(Libraries& l, Pass& pass, const Lapack& p) {
  const Array a = pointers(l, pass, p, p.a), triangles = pointers(l, pass, p, p.factors);
  l.cublas().trsm_batched(pass, p, a, triangles);
}

void geqrf(Libraries& l, Pass& pass, const Lapack& p) { l.cusolver().geqrf(pass, p); }

void geqrf_batched(Libraries& l, Pass& pass, const Lapack& p) {
  const Array a = pointers(l, pass, p, p.a), tau = pointers(l, pass, p, p.tau);
  l.cublas().geqrf_batched(pass, p, a, tau);
}

void ungqr(Libraries& l, Pass& pass, const Lapack& p) { l.cusolver().ungqr(pass, p); }

void ungqr_batched(Libraries& l, Pass& pass, const Lapack& p) { l.helpers().form_q(pass, p); }

template <void (Cusolver::*routine)(Pass&, const Lapack&)>
void normalised(Libraries& l, Pass& pass, const Lapack& p) {
  const Array largest = l.helpers().normalise(pass, p);
  (l.cusolver().*routine)(pass, p);
  l.helpers().restore(pass, p, largest);
}

void gesvd_batched(Libraries& l, Pass& pass, const Lapack& p) {
  const bool has_whole_u = p.has(INGOT_VECTORS) && p.u_columns() == p.m;
  const Array largest = l.helpers().normalise(pass, p);
  const Array u = has_whole_u ? p.u : pass.take(p.batch, byte_size(p.dtype) * p.m * p.m);
  const Array v = pass.take(p.batch, byte_size(p.dtype) * p.n * p.n);
  l.cusolver().gesvd_batched(pass, p, u, v);
  l.helpers().restore(pass, p, largest);
  if (!p.has(INGOT_VECTORS)) return;
  if (!has_whole_u) l.helpers().copy_columns(pass, p, p.u, u, p.m, p.n, false);
  l.helpers().copy_columns(pass, p, p.vh, v, p.n, p.n, true);
}

struct Method {
  void (*run)(Libraries&, Pass&, const Lapack&);
  int64_t max_batch = 1;
  bool is_capturable = true;
};

// A batched routine gives each matrix a small part of the GPU, so the larger the matrices, the more it needs of them.
bool suits_batch(int64_t batch, int rows, int columns, int rows_per_member) {
  return batch > 1 && std::max(rows, columns) <= batch * rows_per_member &&
         std::min(rows, columns) <= max_batched_order;
}

Method choose(const LapackShape& p) {
  const bool batches_squares = suits_batch(p.batch, p.order(), p.order(), 128);
  const bool batches_solves = batches_squares && std::max(p.m, p.n) <= max_batched_sides;
  const bool batches_qr = suits_batch(p.batch, p.m, p.n, 16);
  const auto either = [](bool is_batched, auto batched, auto looped) {
    return is_batched ? Method{batched, max_grid_batch} : Method{looped};
  };
  switch (p.routine) {
    case Routine::Getrf:
      if (!batches_squares || p.m != p.n) return {getrf};
      return {getrf_batched, std::min<int64_t>(max_grid_batch, max_lu_bytes / (byte_size(p.dtype) * p.n * p.n))};
    case Routine::Getrs: return either(batches_solves, getrs_batched, getrs);
    case Routine::Potrf: return either(batches_squares, potrf_batched, potrf);
    case Routine::Trsm: return either(batches_solves, trsm_batched, trsm);
    case Routine::Geqrf: return either(batches_qr, geqrf_batched, geqrf);
    case Routine::Ungqr:
      if (batches_qr || p.m <= max_lone_q_rows || p.reflectors == 0) return {ungqr_batched, INT_MAX};
      return {.run = ungqr, .is_capturable = false};
    case Routine::Heev:
      if (p.n > max_jacobi_order && !batches_squares)
        return {.run = normalised<&Cusolver::heev>, .is_capturable = false};
      return {.run = normalised<&Cusolver::heev_batched>,
              .max_batch = std::min(max_eigen_batch, max_eigen_bytes / (byte_size(p.dtype) * p.n * p.n)),
              .is_capturable = p.n <= max_jacobi_order};
    case Routine::Gesvd:
      if (p.batch > 1 && p.m <= max_jacobi_order)
        return {.run = gesvd_batched, .max_batch = max_eigen_batch, .is_capturable = false};
      return {.run = normalised<&Cusolver::gesvd>, .is_capturable = false};
  }
  throw Failure(INGOT_INTERNAL_ERROR, "there is no routine ", static_cast<int64_t>(p.routine));
}

}  // namespace

bool is_capturable(const LapackShape& shape) { return choose(shape).is_capturable; }

void solve(Libraries& libraries, Pass& pass, const Lapack& problem) {
  const Method method = choose(problem);
  for (int64_t first = 0; first < problem.batch; first += method.max_batch) {
    const bool is_like_the_first = first > 0 && first + method.max_batch <= problem.batch;
    if (pass.is_rehearsal() && is_like_the_first) continue;
    pass.rewind();
    method.run(libraries, pass, problem.slice(first, method.max_batch));
  }
}

}  // namespace ingot::runtime
