#include "runtime/fft.h"

#include <algorithm>

#include "runtime/device.h"
#include "runtime/failure.h"

namespace ingot::runtime {

FftShape::Layout FftShape::layout(bool of_spectrum) const {
  Layout side{.is_real = is_real() && !of_spectrum, .sizes = lengths};
  side.element_bytes = byte_size(side.is_real ? real_type(dtype) : dtype);
  if (is_real() && of_spectrum) side.sizes[rank - 1] = lengths[rank - 1] / 2 + 1;
  int64_t elements = 1;
  for (int axis = rank; axis-- > 0; elements *= side.sizes[axis]) side.strides[axis] = elements * stride;
  side.distance = stride == 1 ? elements : 1;
  side.bytes = count * elements * side.element_bytes;
  return side;
}

void fft(Device& device, int64_t kind, DType dtype, std::span<const int64_t> sizes, int64_t input, int64_t output) {
  if (kind < INGOT_FFT_FORWARD || kind > INGOT_FFT_REAL_INVERSE || (dtype != DType::C64 && dtype != DType::C128) ||
      sizes.size() < 3 || sizes.size() > 5)
    throw Failure(INGOT_INTERNAL_ERROR, "there is no FFT of kind ", kind, " on ", sizes.size(), " axes of ",
                  to_string(dtype));
  if (std::ranges::count(sizes, 0) > 0) return;
  const int64_t outer = sizes.front(), inner = sizes.back();
  if (outer > 1 && inner > 1) throw Failure(INGOT_INTERNAL_ERROR, "an FFT cannot have batch axes on both sides");
  if (input == output && device.issue() != Issue::Never)
    throw Failure(INGOT_INTERNAL_ERROR, "an FFT cannot be done in place");

  FftShape shape{.kind = kind, .dtype = dtype, .count = outer * inner, .stride = inner};
  const std::span<const int64_t> lengths = sizes.subspan(1, sizes.size() - 2);
  for (const int64_t& length : lengths)
    if (length > 1 || &length == &lengths.back()) shape.lengths[shape.rank++] = length;
  device.fft({shape, input, output});
}

}  // namespace ingot::runtime
