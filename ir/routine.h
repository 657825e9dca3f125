// What tells the calls of one routine apart.
#pragma once

#include <cstdint>

namespace ingot {

// What a Call asks of a library. ingot/module.h describes each.
enum class Routine : uint8_t { Fft, Ifft, Rfft, Irfft, Argsort, Getrf, Getrs, Potrf, Trsm, Geqrf, Ungqr, Heev, Gesvd };

// Its first result takes the place of its first operand.
inline bool works_in_place(Routine routine) { return routine >= Routine::Getrf; }

struct RoutineOptions {
  bool upper = false;
  bool transposed = false;
  bool conjugated = false;  // only with `transposed`
  bool unit_diagonal = false;
  bool on_the_right = false;
  bool vectors = false;
  bool full_matrices = false;
  bool operator==(const RoutineOptions&) const = default;
};

}  // namespace ingot
