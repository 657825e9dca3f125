#include "ir/dtype.h"

#include <algorithm>
#include <array>

namespace ingot {
namespace {

struct Row {
  std::string_view name;
  std::string_view numpy_name;
  Category category;
  int byte_size;
};

// In the order of DType.
constexpr auto table = std::to_array<Row>({
    {"bool", "bool", Category::Bool, 1},
    {"i8", "int8", Category::Signed, 1},
    {"i16", "int16", Category::Signed, 2},
    {"i32", "int32", Category::Signed, 4},
    {"i64", "int64", Category::Signed, 8},
    {"u8", "uint8", Category::Unsigned, 1},
    {"u16", "uint16", Category::Unsigned, 2},
    {"u32", "uint32", Category::Unsigned, 4},
    {"u64", "uint64", Category::Unsigned, 8},
    {"f16", "float16", Category::Float, 2},
    {"bf16", "bfloat16", Category::Float, 2},
    {"f32", "float32", Category::Float, 4},
    {"f64", "float64", Category::Float, 8},
    {"c64", "complex64", Category::Complex, 8},
    {"c128", "complex128", Category::Complex, 16},
});

constexpr auto dtypes = [] {
  std::array<DType, table.size()> all{};
  for (size_t i = 0; i < all.size(); ++i) all[i] = static_cast<DType>(i);
  return all;
}();

const Row& row(DType dtype) { return table[static_cast<size_t>(dtype)]; }

DType wider(DType a, DType b) { return byte_size(a) >= byte_size(b) ? a : b; }

DType promote_integers(DType a, DType b, DType default_float) {
  if (category(a) == category(b)) return wider(a, b);
  if (is_unsigned(a)) std::swap(a, b);
  return find_dtype(Category::Signed, std::max(byte_size(a), 2 * byte_size(b))).value_or(default_float);
}

}  // namespace

std::span<const DType> all_dtypes() { return dtypes; }
std::string_view to_string(DType dtype) { return row(dtype).name; }
std::string_view numpy_name(DType dtype) { return row(dtype).numpy_name; }
Category category(DType dtype) { return row(dtype).category; }
int byte_size(DType dtype) { return row(dtype).byte_size; }

std::optional<DType> find_dtype(Category category, int byte_size) {
  for (const DType dtype : dtypes)
    if (row(dtype).category == category && row(dtype).byte_size == byte_size) return dtype;
  return std::nullopt;
}

int kind_rank(DType dtype) {
  if (is_complex(dtype)) return 3;
  if (is_float(dtype)) return 2;
  return is_integer(dtype) ? 1 : 0;
}

DType real_dtype(DType dtype) {
  if (dtype == DType::C64) return DType::F32;
  return dtype == DType::C128 ? DType::F64 : dtype;
}

DType complex_dtype(DType dtype) { return real_dtype(dtype) == DType::F64 ? DType::C128 : DType::C64; }

DType python_dtype(DType dtype) {
  constexpr std::array by_kind{DType::Bool, DType::I64, DType::F64, DType::C128};
  return by_kind[kind_rank(dtype)];
}

DType promote(DType a, DType b, DType default_float) {
  if (kind_rank(a) < kind_rank(b)) std::swap(a, b);
  if (a == b || b == DType::Bool) return a;
  if (is_integer(a)) return promote_integers(a, b, default_float);
  if (is_integer(b)) return a;
  if (is_complex(a)) return complex_dtype(wider(real_dtype(a), real_dtype(b)));
  return is_half(a) && is_half(b) ? DType::F32 : wider(a, b);
}

}  // namespace ingot
