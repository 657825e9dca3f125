// Element types and tensors, as modules pass them.
#pragma once

#include <ingot/module.h>

#include <span>
#include <string>

namespace ingot::runtime {

enum class DType : int64_t {
  F16 = INGOT_DTYPE(kDLFloat, 16),
  BF16 = INGOT_DTYPE(kDLBfloat, 16),
  F32 = INGOT_DTYPE(kDLFloat, 32),
  F64 = INGOT_DTYPE(kDLFloat, 64),
  C64 = INGOT_DTYPE(kDLComplex, 64),
  C128 = INGOT_DTYPE(kDLComplex, 128),
  // Any other INGOT_DTYPE is a value too; the libraries know only these.
};

inline int64_t code(DType dtype) { return static_cast<int64_t>(dtype) / 256; }
inline int64_t bit_size(DType dtype) { return static_cast<int64_t>(dtype) % 256; }
inline int64_t byte_size(DType dtype) { return bit_size(dtype) / 8; }
inline bool is_complex(DType dtype) { return code(dtype) == kDLComplex; }
inline DType real_type(DType dtype) {
  return is_complex(dtype) ? DType{INGOT_DTYPE(kDLFloat, bit_size(dtype) / 2)} : dtype;
}
std::string to_string(DType dtype);

// A tensor's words, which it does not own: the address, the sizes, then the strides.
class Tensor {
 public:
  Tensor(const int64_t* words, int64_t rank, int64_t element_bytes)
      : words_(words), rank_(rank), element_bytes_(element_bytes) {}

  int64_t rank() const { return rank_; }
  int64_t element_bytes() const { return element_bytes_; }
  int64_t address() const { return words_[0]; }
  int64_t size(int64_t axis) const { return words_[1 + axis]; }
  int64_t stride(int64_t axis) const { return words_[1 + rank_ + axis]; }
  std::span<const int64_t> sizes() const { return {words_ + 1, static_cast<size_t>(rank_)}; }

  int64_t element_count() const;
  int64_t dense_bytes() const { return element_count() * element_bytes_; }
  bool is_dense() const;

 private:
  const int64_t* words_;
  int64_t rank_, element_bytes_;
};

inline void* to_pointer(int64_t address) { return reinterpret_cast<void*>(address); }
inline int64_t to_address(const void* pointer) { return reinterpret_cast<int64_t>(pointer); }

}  // namespace ingot::runtime
