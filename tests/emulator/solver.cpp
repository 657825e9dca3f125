#include "tests/emulator/solver.h"

#include <algorithm>

#include "runtime/cpu/solvers.h"
#include "tests/emulator/fault.h"

namespace ingot::emulator {

Lapack describe(Routine routine, DType dtype, int64_t flags, int64_t m, int64_t n, int64_t reflectors) {
  if (m < 1 || n < 1) fault("a solver was given a matrix of %ld x %ld", m, n);
  return {{routine, dtype, flags, 1, static_cast<int>(m), static_cast<int>(n), static_cast<int>(reflectors)}};
}

void require_dense(int64_t leading, int64_t rows) {
  if (leading != rows) fault("the emulator's solvers take dense matrices, but %ld rows are %ld apart", rows, leading);
}

Array open(Window& window, const char* name, const void* data, int64_t count, int64_t element_bytes, Access access) {
  const Array array{runtime::to_address(data), count * element_bytes};
  if (array.address % element_bytes != 0) fault("misaligned access to %s", name);
  window.open(name, data, array.bytes, access);
  return array;
}

const void* look_up(Window& window, const void* table, int64_t index) {
  const void* const* pointers = open(window, "a table of pointers", table, index + 1, sizeof(void*), Access::Read);
  return pointers[index];
}

int solve(Lapack p) {
  if (const int* pivots = p.pivots; p.routine == Routine::Getrs &&
                                    !std::all_of(pivots, pivots + p.m, [&](int row) { return 1 <= row && row <= p.m; }))
    fault("a pivot is out of range");
  int info = 0;
  p.info = {runtime::to_address(&info), sizeof info};
  const runtime::HostSolver solver(p);
  std::vector<char> scratch(solver.scratch_bytes());
  solver.run(runtime::to_address(scratch.data()));
  return info;
}

}  // namespace ingot::emulator
