// Conversions between float and the two 16-bit types, rounding to nearest even.
#pragma once

namespace ingot::emulator {

inline float f16_to_f32(unsigned short bits) {
  const unsigned magnitude = (bits & 0x7fffu) << 13;
  const float value = magnitude >= 0x0f800000 ? __builtin_bit_cast(float, magnitude | 0x7f800000)
                                              : __builtin_bit_cast(float, magnitude) * 0x1p112f;
  return bits & 0x8000 ? -value : value;
}

inline unsigned short f32_to_f16(float value) {
  if (value != value) return 0x7fff;
  const unsigned sign = __builtin_bit_cast(unsigned, value) >> 16 & 0x8000;
  const float magnitude = __builtin_fabsf(value);
  if (magnitude >= 65520) return sign | 0x7c00;
  // Next to 0.5 floats are spaced as f16's subnormals are, so the addition does the rounding.
  if (magnitude < 0x1p-14f) return sign | (__builtin_bit_cast(unsigned, magnitude + 0.5f) & 0x7ff);
  const unsigned bits = __builtin_bit_cast(unsigned, magnitude * 0x1p-112f);
  return sign | (bits + 0xfff + (bits >> 13 & 1)) >> 13;
}

inline float bf16_to_f32(unsigned short bits) { return __builtin_bit_cast(float, unsigned{bits} << 16); }

inline unsigned short f32_to_bf16(float value) {
  const unsigned bits = __builtin_bit_cast(unsigned, value);
  return value != value ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

}  // namespace ingot::emulator
