// Kernels that do what the libraries leave to their callers.
#pragma once

#include "runtime/cuda/own_kernels.h"

namespace ingot::runtime {

class Helpers {
 public:
  explicit Helpers(const Gpu& gpu);

  // A table of pointers to the members. A kernel fills it, so that a graph can be replayed.
  Array list_pointers(Pass& pass, Array members, int64_t batch);
  // Changes the width of each member's `count` pivots, and keeps them within the matrix: they may be the user's own.
  void copy_pivots(Pass& pass, const Lapack& p, Array to, Array from, int count);
  // Computes the LU factors of square members afresh from their originals, where `zero_pivots` is set.
  void refactor(Pass& pass, const Lapack& p, Array originals, Array zero_pivots);
  // Sets `info` where a Cholesky factor has NaN on its diagonal, which cuSOLVER may take for positive.
  void find_nan_pivots(Pass& pass, const Lapack& p);

  // Routines that iterate fail the whole batch over a NaN, and are not to be trusted with zero or extreme matrices. So
  // this scales each member by a power of two, or replaces it by the identity, and makes both of its triangles agree
  // if it is Hermitian. It returns what `restore` needs to put the values and `info` right.
  Array normalise(Pass& pass, const Lapack& p);
  void restore(Pass& pass, const Lapack& p, Array largest);

  // Copies the first n columns of matrices of order m, or of their adjoints.
  void copy_columns(Pass& pass, const Lapack& p, Array to, Array from, int m, int n, bool is_adjoint);
  // UNGQR, which no library has in a batched form.
  void form_q(Pass& pass, const Lapack& p);

 private:
  enum Kernel { ListPointers, CopyPivots, FindNanPivots, Measure, Normalise, Restore, CopyColumns, FormQ, Refactor };

  // With a thread for each item. Their count is the first argument.
  void for_each(Pass& pass, Kernel kernel, std::initializer_list<int64_t> arguments);

  OwnKernels kernels_;
};

}  // namespace ingot::runtime
