#include "runtime/cuda/helpers.h"

namespace ingot::runtime {
namespace {

constexpr int64_t warp_size = 32, block_size = 256;

constexpr const char* kernel_names[] = {"ingot_list_pointers", "ingot_copy_pivots", "ingot_find_nan_pivots",
                                        "ingot_measure",       "ingot_normalise",   "ingot_restore",
                                        "ingot_copy_columns",  "ingot_form_q"};
constexpr ingot_image image{.struct_size = sizeof image, .architecture = 75, .is_ptx = true, .bytes = helpers_ptx};
constexpr const ingot_image* images[] = {&image};
constexpr ingot_module module{.struct_size = sizeof module,
                              .name = "ingot_runtime",
                              .kernel_count = std::size(kernel_names),
                              .kernel_names = kernel_names,
                              .image_count = 1,
                              .images = images};

// The kernels' Type.
int64_t type(DType dtype) { return (is_complex(dtype) ? 2 : 1) + (byte_size(real_type(dtype)) << 16); }

}  // namespace

Helpers::Helpers(const Gpu& gpu) : kernels_(module, gpu) {}

void Helpers::launch(Pass& pass, Kernel kernel, int64_t blocks, int64_t threads,
                     std::initializer_list<int64_t> arguments) {
  const CUfunction function = kernels_.find(module, kernel);
  if (pass.is_rehearsal()) return;
  std::array<void*, 8> pointers{};
  std::ranges::transform(arguments, pointers.begin(), [](const int64_t& word) { return const_cast<int64_t*>(&word); });
  check(driver().cuLaunchKernel(function, to_int(blocks), 1, 1, threads, 1, 1, 0, pass.stream(), pointers.data(),
                                nullptr),
        "launch kernel ", kernel_names[kernel]);
}

void Helpers::for_each(Pass& pass, Kernel kernel, std::initializer_list<int64_t> arguments) {
  launch(pass, kernel, (*arguments.begin() + block_size - 1) / block_size, block_size, arguments);
}

Array Helpers::list_pointers(Pass& pass, Array members, int64_t batch) {
  const Array table = pass.take(batch, sizeof(void*));
  for_each(pass, ListPointers, {batch, table.address, members.address, members.bytes});
  return table;
}

void Helpers::copy_pivots(Pass& pass, const Lapack& p, Array to, Array from, int count) {
  for_each(pass, CopyPivots, {p.batch * count, to.address, to.bytes / count, from.address, from.bytes / count, p.m});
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
  launch(pass, FormQ, p.batch, threads, {type(p.dtype), p.a.address, p.tau.address, p.m, p.n, p.reflectors});
}

}  // namespace ingot::runtime
