// A call's arguments, checked against its entry and laid out as ingot/module.h describes.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "runtime/failure.h"
#include "runtime/tensor.h"

namespace ingot::runtime {

// It keeps its storage from call to call.
class Frame {
 public:
  // Takes parameters and results, whose memory must suit `device`.
  void bind_call(const ingot_entry& entry, std::span<const ingot_value> values, DLDevice device);
  // Takes parameters alone, and ignores their memory.
  void bind_shapes(const ingot_entry& entry, std::span<const ingot_value> values);

  // Completes bind_shapes with dense results of the sizes that the entry planned.
  void add_results(const int64_t* sizes);

  // Compares the results with the sizes that the entry planned.
  void check_result_sizes(const int64_t* sizes) const;

  const int64_t* words() const { return words_.data(); }

 private:
  void bind(const ingot_entry& entry, std::span<const ingot_value> values, int64_t expected_count,
            std::optional<DLDevice> device);
  void add_scalar(int64_t index, const ingot_value& value);
  void add_tensor(int64_t index, const ingot_value& value, std::optional<DLDevice> device);
  void add_layout(int64_t index, const DLTensor& tensor);
  void check_memory(int64_t index, const DLTensor& given, DLDevice device) const;
  void check_overlap() const;

  const ingot_argument& argument(int64_t index) const { return *entry_->arguments[index]; }
  bool is_result(int64_t index) const { return index >= entry_->parameter_count; }
  bool is_scalar(int64_t index) const;
  bool is_written(int64_t index) const;
  Tensor tensor(int64_t index) const;
  Failure invalid(int64_t index, const auto&... complaint) const;

  const ingot_entry* entry_ = nullptr;
  std::vector<int64_t> words_;
  std::vector<size_t> starts_;  // of each argument's words
};

}  // namespace ingot::runtime
