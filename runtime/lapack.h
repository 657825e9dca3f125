// What LAPACK, or a GPU's libraries in its place, are asked for.
#pragma once

#include "runtime/gemm.h"

namespace ingot::runtime {

class Device;

// So many bytes for each member of a batch. It passes for whichever pointer a library takes.
struct Array {
  int64_t address = 0, bytes = 0;

  template <class T>
  operator T*() const {
    return static_cast<T*>(to_pointer(address));
  }
};

enum class Routine : int64_t {
  Getrf = INGOT_GETRF,
  Getrs = INGOT_GETRS,
  Potrf = INGOT_POTRF,
  Trsm = INGOT_TRSM,
  Geqrf = INGOT_GEQRF,
  Ungqr = INGOT_UNGQR,
  Heev = INGOT_HEEV,
  Gesvd = INGOT_GESVD
};

struct LapackShape {
  Routine routine;
  DType dtype;
  int64_t flags, batch;
  int m, n, reflectors;

  bool has(int64_t flag) const { return (flags & flag) != 0; }
  Transform transform() const;
  int k() const { return m < n ? m : n; }
  // Of the matrix that GETRS or TRSM solves with.
  int order() const { return has(INGOT_ON_THE_RIGHT) ? n : m; }
  int u_columns() const { return has(INGOT_FULL_MATRICES) ? m : n; }

  bool operator==(const LapackShape&) const = default;
};

// See ingot/module.h. A device never gets an empty batch or matrix. What a routine does not take has no bytes.
struct Lapack : LapackShape {
  Array a, factors, pivots, tau, values, info, u, vh;

  std::array<Array*, 8> arrays() { return {&a, &factors, &pivots, &tau, &values, &info, &u, &vh}; }
  // The members from `first` on, at most `count` of them.
  Lapack slice(int64_t first, int64_t count) const;
};

// The number 1, in host memory.
Array one(DType dtype);
// A matrix's size or stride, or the size of a routine's workspace.
int to_int(int64_t size);

// As ingot_runtime.lapack.
void lapack(Device& device, Routine routine, DType dtype, int64_t flags, const int64_t* sizes,
            const int64_t* addresses);

}  // namespace ingot::runtime
