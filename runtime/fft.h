// What an FFT library is asked for.
#pragma once

#include <array>

#include "runtime/tensor.h"

namespace ingot::runtime {

class Device;

// All that a plan depends on. No size is zero.
struct FftShape {
  using Axes = std::array<int64_t, 3>;

  int64_t kind;
  DType dtype;  // the complex type
  int rank;
  Axes lengths;
  int64_t count;
  int64_t stride;  // of the last axis. Unless it is 1, the transforms are interleaved, and start one element apart

  // How one side's elements lie in memory.
  struct Layout {
    bool is_real;
    int64_t element_bytes;
    Axes sizes, strides;
    int64_t distance;  // between transforms
    int64_t bytes;     // of them all
  };

  bool is_inverse() const { return kind == INGOT_FFT_INVERSE || kind == INGOT_FFT_REAL_INVERSE; }
  bool is_real() const { return kind == INGOT_FFT_REAL_FORWARD || kind == INGOT_FFT_REAL_INVERSE; }
  Layout input() const { return layout(is_inverse()); }
  Layout output() const { return layout(!is_inverse()); }
  Layout layout(bool of_spectrum) const;

  bool operator==(const FftShape&) const = default;
};

struct Fft {
  FftShape shape;
  int64_t input, output;
};

// As ingot_runtime.fft.
void fft(Device& device, int64_t kind, DType dtype, std::span<const int64_t> sizes, int64_t input, int64_t output);

}  // namespace ingot::runtime
