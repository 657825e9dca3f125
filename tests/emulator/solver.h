// The arithmetic behind the stand-ins for cuSOLVER and cuBLAS's solvers, which is the runtime's own for the CPU.
#pragma once

#include <cublas_v2.h>

#include <type_traits>

#include "runtime/lapack.h"
#include "tests/emulator/memory.h"

namespace ingot::emulator {

using runtime::Array, runtime::DType, runtime::Lapack, runtime::Routine;

template <class T>
constexpr DType dtype_of = std::is_same_v<T, float>       ? DType::F32
                           : std::is_same_v<T, double>    ? DType::F64
                           : std::is_same_v<T, cuComplex> ? DType::C64
                                                          : DType::C128;

inline int64_t to_flags(cublasOperation_t op) {
  return op == CUBLAS_OP_N ? 0 : op == CUBLAS_OP_T ? INGOT_TRANSPOSED : INGOT_ADJOINT;
}
inline int64_t to_flags(cublasFillMode_t fill) { return fill == CUBLAS_FILL_MODE_UPPER ? INGOT_UPPER : 0; }

// One matrix, as yet without its arrays.
Lapack describe(Routine routine, DType dtype, int64_t flags, int64_t m, int64_t n, int64_t reflectors = 0);
void require_dense(int64_t leading, int64_t rows);

// Opens `count` elements of device memory.
Array open(Window& window, const char* name, const void* data, int64_t count, int64_t element_bytes, Access access);
// The pointer at this index of a table in device memory.
const void* look_up(Window& window, const void* table, int64_t index);

// Pivots must be in range. Returns `info`.
int solve(Lapack p);

}  // namespace ingot::emulator
