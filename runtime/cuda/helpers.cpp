#include "runtime/cuda/helpers.h"

namespace ingot::runtime {
namespace {

constexpr int64_t warp_size = 32, block_size = 256;

constexpr const char* kernel_names[] = {"ingot_list_pointers", "ingot_copy_pivots", "ingot_find_nan_pivots",
                                        "ingot_measure",       "ingot_normalise",   "ingot_restore",
                                        "ingot_copy_columns",  "ingot_form_q",      "ingot_refactor"};

// The kernels' Type.
int64_t type(DType dtype) { return (is_complex(dtype) ? 2 : 1) + (byte_size(real_type(dtype)) << 16); }

}  // namespace

Helpers::Helpers(const Gpu& gpu) : kernels_(gpu, helpers_ptx, kernel_names) {}

void Helpers::for_each(Pass& pass, Kernel kernel, std::initializer_list<int64_t> arguments) {
  kernels_.launch(pass, kernel, (*arguments.begin() + block_size - 1) / block_size, block_size, arguments);
}

Array Helpers::list_pointers(Pass& pass, Array members, int64_t batch) {
  const Array table = pass.take(batch, sizeof(void*));
  for_each(pass, ListPointers, {batch, table.address, members.address, members.bytes});
  return table;
}

void Helpers::copy_pivots(Pass& pass, const Lapack& p, Array to, Array from, int count) {
  for_each(pass, CopyPivots, {p.batch * count, to.address, to.bytes / count, from.address, from.bytes / count, p.m});
}

void Helpers::refactor(Pass& pass, const Lapack& p, Array originals, Array zero_pivots) {
  kernels_.launch(pass, Refactor, p.batch, std::min((p.n + warp_size - 1) / warp_size * warp_size, block_size),
                  {type(p.dtype), p.a.address, p.pivots.address, originals.address, zero_pivots.address, p.n});
}

void Helpers::find_nan_pivots(Pass& pass, const Lapack& p) {
  for_each(pass, FindNanPivots, {p.batch * p.n, type(p.dtype), p.info.address, p.a.address, p.n});
}

Array Helpers::normalise(Pass& pass, const Lapack& p) {
  const Array largest = pass.take(p.batch, sizeof(double));
  if (!pass.is_rehearsal())
    check(driver().cuMemsetD8Async(largest.address, 0, p.batch * largest.bytes, pass.stream()), "measure matrices");
  const int64_t count = p.batch * p.m * p.n, triangle = p.routine != Routine::Heev ? 0 : p.has(INGOT_UPPER) ? 1 : -1;
  for_each(pass, Measure, {count, type(p.dtype), largest.address, p.a.address, p.m, p.n, triangle});
  for_each(pass, Normalise, {count, type(p.dtype), p.a.address, p.info.address, largest.address, p.m, p.n, triangle});
  return largest;
}

void Helpers::restore(Pass& pass, const Lapack& p, Array largest) {
  for_each(pass, Restore,
           {p.batch * p.n, type(real_type(p.dtype)), p.values.address, p.info.address, largest.address, p.n});
}

void Helpers::copy_columns(Pass& pass, const Lapack& p, Array to, Array from, int m, int n, bool is_adjoint) {
  for_each(pass, CopyColumns, {p.batch * m * n, type(p.dtype), to.address, from.address, m, n, is_adjoint});
}

void Helpers::form_q(Pass& pass, const Lapack& p) {
  const int64_t threads = std::min((p.n + 3) / 4 * warp_size, block_size);
  kernels_.launch(pass, FormQ, p.batch, threads, {type(p.dtype), p.a.address, p.tau.address, p.m, p.n, p.reflectors});
}

}  // namespace ingot::runtime
