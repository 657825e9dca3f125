// Element types.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace ingot {

enum class DType : uint8_t { Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, BF16, F32, F64, C64, C128 };

enum class Category : uint8_t { Bool, Signed, Unsigned, Float, Complex };

std::span<const DType> all_dtypes();
std::string_view to_string(DType dtype);   // f32
std::string_view numpy_name(DType dtype);  // float32
Category category(DType dtype);
int byte_size(DType dtype);
// Two-byte floats are f16.
std::optional<DType> find_dtype(Category category, int byte_size);

inline int bit_size(DType dtype) { return 8 * byte_size(dtype); }
inline bool is_signed(DType dtype) { return category(dtype) == Category::Signed; }
inline bool is_unsigned(DType dtype) { return category(dtype) == Category::Unsigned; }
inline bool is_integer(DType dtype) { return is_signed(dtype) || is_unsigned(dtype); }
inline bool is_float(DType dtype) { return category(dtype) == Category::Float; }
inline bool is_complex(DType dtype) { return category(dtype) == Category::Complex; }
inline bool is_inexact(DType dtype) { return is_float(dtype) || is_complex(dtype); }
inline bool is_double(DType dtype) { return dtype == DType::F64 || dtype == DType::C128; }
inline bool is_half(DType dtype) { return dtype == DType::F16 || dtype == DType::BF16; }

// Orders bool < integer < float < complex, as NumPy's "same kind" casting does.
int kind_rank(DType dtype);

// The type of a complex number's parts; any other type is its own.
DType real_dtype(DType dtype);
// The narrowest complex type that holds a float type.
DType complex_dtype(DType dtype);
// The 64-bit type of the same kind, in which Python's numbers are computed.
DType python_dtype(DType dtype);

// NumPy 2's promotion, except that integers never widen floats. Where NumPy would leave the integers for f64
// (u64 with a signed type), the result is `default_float`.
DType promote(DType a, DType b, DType default_float);

}  // namespace ingot
