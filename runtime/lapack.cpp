#include "runtime/lapack.h"

#include <algorithm>
#include <climits>

#include "runtime/device.h"
#include "runtime/failure.h"

namespace ingot::runtime {
namespace {

// LAPACK may end the process over a bad argument.
bool is_valid(const LapackShape& p) {
  const DType real = real_type(p.dtype);
  if ((real != DType::F32 && real != DType::F64) || p.batch < 0) return false;
  if (p.has(INGOT_ON_THE_RIGHT) && p.routine != Routine::Trsm) return false;
  switch (p.routine) {
    case Routine::Getrf:
    case Routine::Getrs:
    case Routine::Trsm:
    case Routine::Geqrf: return true;
    case Routine::Potrf:
    case Routine::Heev: return p.m == p.n;
    case Routine::Ungqr:
    case Routine::Gesvd: return p.m >= p.n && p.n >= p.reflectors;
  }
  return false;
}

Lapack locate(const LapackShape& shape, const int64_t* addresses) {
  const auto next = [&](int64_t bytes) { return Array{*addresses++, bytes}; };
  const int64_t element = byte_size(shape.dtype), real = byte_size(real_type(shape.dtype)), integer = sizeof(int);
  Lapack p{shape, next(element * shape.m * shape.n)};
  const Routine routine = p.routine;
  if (routine == Routine::Getrs || routine == Routine::Trsm) p.factors = next(element * p.order() * p.order());
  if (routine == Routine::Getrf) p.pivots = next(integer * p.k());
  if (routine == Routine::Getrs) p.pivots = next(integer * p.m);
  if (routine == Routine::Geqrf) p.tau = next(element * p.k());
  if (routine == Routine::Ungqr) p.tau = next(element * p.reflectors);
  if (routine == Routine::Heev || routine == Routine::Gesvd) p.values = next(real * p.n);
  if (routine == Routine::Heev || routine == Routine::Gesvd || routine == Routine::Potrf) p.info = next(integer);
  if (routine == Routine::Gesvd && p.has(INGOT_VECTORS)) {
    p.u = next(element * p.m * p.u_columns());
    p.vh = next(element * p.n * p.n);
  }
  return p;
}

}  // namespace

Transform LapackShape::transform() const {
  if (has(INGOT_ADJOINT) && is_complex(dtype)) return Transform::Adjoint;
  return has(INGOT_ADJOINT | INGOT_TRANSPOSED) ? Transform::Transpose : Transform::None;
}

Lapack Lapack::slice(int64_t first, int64_t count) const {
  Lapack part = *this;
  part.batch = std::min(count, batch - first);
  for (Array* array : part.arrays()) array->address += first * array->bytes;
  return part;
}

Array one(DType dtype) {
  alignas(16) static constexpr float in_floats[2] = {1, 0};
  alignas(16) static constexpr double in_doubles[2] = {1, 0};
  return {real_type(dtype) == DType::F32 ? to_address(in_floats) : to_address(in_doubles)};
}

int to_int(int64_t size) {
  if (size < 0 || size > INT_MAX)
    throw Failure(INGOT_INVALID_ARGUMENT, "a matrix is too large for the library: ", size, " does not fit in 32 bits");
  return static_cast<int>(size);
}

void lapack(Device& device, Routine routine, DType dtype, int64_t flags, const int64_t* sizes,
            const int64_t* addresses) {
  if (sizes[0] == 0) return;
  const LapackShape shape{routine,
                          dtype,
                          flags,
                          sizes[0],
                          to_int(sizes[1]),
                          to_int(sizes[2]),
                          routine == Routine::Ungqr ? to_int(sizes[3]) : 0};
  if (!is_valid(shape))
    throw Failure(INGOT_INTERNAL_ERROR, "routine ", static_cast<int64_t>(routine), " cannot take ", shape.m, " x ",
                  shape.n, " matrices of ", to_string(dtype));
  const Lapack p = locate(shape, addresses);
  if (p.a.bytes > 0) return device.lapack(p);

  if (p.info.bytes > 0) device.fill_zero(p.info.address, p.batch * p.info.bytes);
  // Any basis will do for a matrix without columns, and the product of no reflectors is one.
  if (p.u.bytes > 0) device.lapack({{Routine::Ungqr, dtype, 0, p.batch, p.m, p.m, 0}, p.u});
}

}  // namespace ingot::runtime
