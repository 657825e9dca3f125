#include "runtime/key.h"

#include "runtime/tensor.h"

namespace ingot::runtime {
namespace {

bool add_tensor(Key& key, const DLTensor* tensor) {
  if (!tensor || tensor->ndim < 0 || tensor->ndim > INGOT_MAX_RANK || (tensor->ndim > 0 && !tensor->shape))
    return false;
  const size_t rank = tensor->ndim;
  key.add(to_address(tensor->data), tensor->byte_offset, std::bit_cast<int64_t>(tensor->device),
          std::bit_cast<int32_t>(tensor->dtype), rank, tensor->strides != nullptr);
  key.add({tensor->shape, rank});
  if (tensor->strides) key.add({tensor->strides, rank});
  return true;
}

}  // namespace

bool describe_call(Key& key, const ingot_entry& entry, std::span<const ingot_value> values) {
  if (std::ssize(values) != entry.parameter_count + entry.result_count) return false;
  key.clear();
  // Addresses alone would not do: another module may since have been loaded in this one's place.
  key.add(entry.module->fingerprint, to_address(entry.module), to_address(&entry));
  for (const ingot_value& value : values) {
    key.add(static_cast<int>(value.kind));
    if (value.kind == INGOT_VALUE_TENSOR) {
      if (!add_tensor(key, value.as.tensor)) return false;
    } else {
      key.add(value.as.integer);
      if (value.kind == INGOT_VALUE_COMPLEX) key.add(std::bit_cast<int64_t>(value.as.parts[1]));
    }
  }
  return true;
}

}  // namespace ingot::runtime
