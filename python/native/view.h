// Where a tensor's elements are.
#pragma once

#include <array>
#include <span>

#include "python/native/interpreter.h"

namespace ingot::python {

// Unlike a DLTensor it has its own sizes and strides, so nobody can change them while the GIL is released.
struct View {
  View() = default;
  explicit View(const DLTensor& tensor);
  // Dense and row-major, as yet without data.
  View(DLDataType dtype, std::span<const int64_t> sizes);

  // It points into this view.
  DLTensor tensor() const;

  std::span<const int64_t> shape() const { return {sizes.data(), static_cast<size_t>(rank)}; }
  int64_t element_bytes() const { return (dtype.bits * dtype.lanes + 7) / 8; }
  int64_t element_count() const;
  size_t dense_bytes() const { return element_count() * element_bytes(); }
  bool is_dense() const;
  bool is_on_host() const { return device.device_type == kDLCPU || device.device_type == kDLCUDAHost; }
  bool is_on_gpu() const { return device.device_type == kDLCUDA || device.device_type == kDLCUDAManaged; }

  // The bytes that hold all elements. They start `before` bytes before `data`.
  struct Extent {
    int64_t before = 0, bytes = 0;
  };
  Extent extent() const;

  char* data = nullptr;
  DLDevice device{kDLCPU, 0};
  DLDataType dtype{};
  int rank = 0;
  std::array<int64_t, INGOT_MAX_RANK> sizes{}, strides{};
};

// Between host tensors of one shape and type.
void copy_elements(const View& to, const View& from);

}  // namespace ingot::python
