#include "runtime/frame.h"

#include <algorithm>
#include <bit>

#include "runtime/overlap.h"

namespace ingot::runtime {
namespace {

// More than any address space holds, and little enough that sums of a few never overflow.
constexpr int64_t max_tensor_bytes = int64_t{1} << 58;

// Multiplies a count of bytes, unless that makes it absurd.
bool scale_bytes(int64_t& bytes, int64_t factor) {
  return !__builtin_mul_overflow(bytes, factor, &bytes) && -max_tensor_bytes <= bytes && bytes <= max_tensor_bytes;
}

std::string describe(const ingot_value& value) {
  switch (value.kind) {
    case INGOT_VALUE_TENSOR: return "a tensor";
    case INGOT_VALUE_INTEGER: return concat(value.as.integer);
    case INGOT_VALUE_UNSIGNED: return concat(value.as.unsigned_integer);
    case INGOT_VALUE_REAL: return "a real number";
    case INGOT_VALUE_COMPLEX: return "a complex number";
    default: return "a value of no known kind";
  }
}

std::string describe(DLDevice device) {
  switch (device.device_type) {
    case kDLCPU:
    case kDLCUDAHost: return "the host";
    case kDLCUDA:
    case kDLCUDAManaged: return concat("GPU ", device.device_id);
    default: return concat("a device of DLPack type ", static_cast<int>(device.device_type));
  }
}

std::string describe(std::span<const int64_t> sizes) {
  std::string text;
  for (int64_t size : sizes) text += concat(text.empty() ? "" : ", ", size);
  return concat("[", text, "]");
}

bool can_reach(DLDevice device, DLDevice memory) {
  if (device.device_type == kDLCPU) return memory.device_type == kDLCPU || memory.device_type == kDLCUDAHost;
  return memory.device_type == kDLCUDAManaged ||
         (memory.device_type == kDLCUDA && memory.device_id == device.device_id);
}

bool is_integer(const ingot_value& value) {
  return value.kind == INGOT_VALUE_INTEGER || value.kind == INGOT_VALUE_UNSIGNED;
}

bool fits(const ingot_value& integer, DType dtype) {
  const bool is_signed = code(dtype) == kDLInt;
  const uint64_t largest = code(dtype) == kDLBool ? 1 : ~uint64_t{0} >> (64 - bit_size(dtype) + is_signed);
  if (integer.kind == INGOT_VALUE_UNSIGNED) return integer.as.unsigned_integer <= largest;
  const auto bits = static_cast<uint64_t>(integer.as.integer);
  return integer.as.integer < 0 ? is_signed && ~bits <= largest : bits <= largest;
}

std::optional<double> as_real(const ingot_value& value) {
  switch (value.kind) {
    case INGOT_VALUE_INTEGER: return static_cast<double>(value.as.integer);
    case INGOT_VALUE_UNSIGNED: return static_cast<double>(value.as.unsigned_integer);
    case INGOT_VALUE_REAL: return value.as.real;
    default: return std::nullopt;
  }
}

}  // namespace

Failure Frame::invalid(int64_t index, const auto&... complaint) const {
  return Failure(INGOT_INVALID_ARGUMENT, entry_->name, ": ", argument(index).name, " ", complaint...);
}

bool Frame::is_scalar(int64_t index) const { return argument(index).flags & INGOT_ARGUMENT_SCALAR; }

bool Frame::is_written(int64_t index) const {
  return is_result(index) || (argument(index).flags & (INGOT_ARGUMENT_INOUT | INGOT_ARGUMENT_DONATED));
}

Tensor Frame::tensor(int64_t index) const {
  return {&words_[starts_[index]], argument(index).rank, byte_size(DType{argument(index).dtype})};
}

void Frame::bind_call(const ingot_entry& entry, std::span<const ingot_value> values, DLDevice device) {
  bind(entry, values, entry.parameter_count + entry.result_count, device);
  check_overlap();
}

void Frame::bind_shapes(const ingot_entry& entry, std::span<const ingot_value> values) {
  bind(entry, values, entry.parameter_count, std::nullopt);
}

void Frame::add_results(const int64_t* sizes) {
  for (int64_t index = entry_->parameter_count; index < entry_->parameter_count + entry_->result_count; ++index) {
    const ingot_argument& result = argument(index);
    starts_.push_back(words_.size());
    words_.push_back(0);
    add_layout(index, {.ndim = static_cast<int>(result.rank),
                       .dtype = {.bits = static_cast<uint8_t>(bit_size(DType{result.dtype}))},
                       .shape = const_cast<int64_t*>(sizes)});
    sizes += result.rank;
  }
}

void Frame::bind(const ingot_entry& entry, std::span<const ingot_value> values, int64_t expected_count,
                 std::optional<DLDevice> device) {
  if (std::ssize(values) != expected_count) {
    std::string names;
    for (int64_t i = 0; i < expected_count; ++i) names += concat(i ? ", " : "", entry.arguments[i]->name);
    throw Failure(INGOT_INVALID_ARGUMENT, entry.name, ": needs ", expected_count,
                  expected_count == 1 ? " value (" : " values (", names, "), but got ", values.size());
  }
  entry_ = &entry;
  words_.clear();
  starts_.clear();
  for (int64_t index = 0; index < expected_count; ++index) {
    starts_.push_back(words_.size());
    is_scalar(index) ? add_scalar(index, values[index]) : add_tensor(index, values[index], device);
  }
}

void Frame::add_scalar(int64_t index, const ingot_value& value) {
  const DType dtype{argument(index).dtype};
  const auto mismatch = [&] {
    return invalid(index, "must be a scalar of type ", to_string(dtype), ", but is ", describe(value));
  };
  const auto add_real = [&](double real) { words_.push_back(std::bit_cast<int64_t>(real)); };

  if (code(dtype) == kDLBool || code(dtype) == kDLInt || code(dtype) == kDLUInt) {
    if (!is_integer(value)) throw mismatch();
    if (!fits(value, dtype)) throw invalid(index, "is ", describe(value), ", which does not fit in ", to_string(dtype));
    words_.push_back(value.as.integer);
  } else if (const auto real = as_real(value)) {
    add_real(*real);
    if (is_complex(dtype)) add_real(0);
  } else if (is_complex(dtype) && value.kind == INGOT_VALUE_COMPLEX) {
    for (double part : value.as.parts) add_real(part);
  } else {
    throw mismatch();
  }
}

void Frame::add_tensor(int64_t index, const ingot_value& value, std::optional<DLDevice> device) {
  if (value.kind != INGOT_VALUE_TENSOR) throw invalid(index, "must be a tensor, but is ", describe(value));
  if (!value.as.tensor) throw invalid(index, "must be a tensor, but is NULL");
  const DLTensor& given = *value.as.tensor;
  const DType dtype{argument(index).dtype}, given_dtype{INGOT_DTYPE(given.dtype.code, given.dtype.bits)};
  if (given_dtype != dtype)
    throw invalid(index, "must have elements of type ", to_string(dtype), ", but has ", to_string(given_dtype));
  if (given.dtype.lanes != 1) throw invalid(index, "must have 1 lane in an element, but has ", given.dtype.lanes);
  if (given.ndim != argument(index).rank)
    throw invalid(index, "must have rank ", argument(index).rank, ", but has rank ", given.ndim);
  if (given.ndim > 0 && !given.shape) throw invalid(index, "has a NULL shape");

  words_.push_back(device ? static_cast<int64_t>(to_address(given.data) + given.byte_offset) : 0);
  add_layout(index, given);
  if (device) check_memory(index, given, *device);
}

void Frame::add_layout(int64_t index, const DLTensor& given) {
  const int64_t element_bytes = given.dtype.bits / 8;
  const std::span<const int64_t> sizes(given.shape, given.ndim);
  int64_t bytes = element_bytes;
  for (int axis = 0; axis < given.ndim; ++axis) {
    if (sizes[axis] < 0) throw invalid(index, "has the negative size ", sizes[axis], " along axis ", axis);
    if (!scale_bytes(bytes, std::max<int64_t>(sizes[axis], 1)))
      throw invalid(index, "has shape ", describe(sizes), ", which is too large");
  }
  words_.insert(words_.end(), sizes.begin(), sizes.end());

  words_.resize(words_.size() + sizes.size());
  const std::span<int64_t> strides = std::span(words_).last(sizes.size());
  const bool has_strides = given.strides && std::ranges::count(sizes, 0) == 0;
  int64_t dense_stride = 1;
  for (int axis = given.ndim; axis-- > 0; dense_stride *= sizes[axis]) {
    strides[axis] = has_strides && sizes[axis] > 1 ? given.strides[axis] : dense_stride;
    int64_t reach = element_bytes * sizes[axis];
    if (!scale_bytes(reach, strides[axis]))
      throw invalid(index, "has the stride ", strides[axis], " along axis ", axis, ", which is too large");
  }
}

void Frame::check_memory(int64_t index, const DLTensor& given, DLDevice device) const {
  const DLDevice home = argument(index).flags & INGOT_ARGUMENT_HOST ? DLDevice{kDLCPU, 0} : device;
  if (!can_reach(home, given.device))
    throw invalid(index, "must be on ", describe(home), ", but is on ", describe(given.device));

  const Tensor bound = tensor(index);
  if (bound.element_count() == 0) return;
  if (!given.data) throw invalid(index, "has elements, but its data is NULL");
  if (bound.address() % bound.element_bytes() != 0)
    throw invalid(index, "must be aligned to its elements' ", bound.element_bytes(), " bytes");
  if (is_result(index) && !bound.is_dense())
    throw invalid(index, "is a result, so it must be dense and row-major, but has shape ", describe(bound.sizes()),
                  " and strides ", describe({given.strides, bound.sizes().size()}));
}

void Frame::check_overlap() const {
  for (int64_t index = std::ssize(starts_); index-- > 0;) {
    if (is_scalar(index) || !is_written(index)) continue;
    if (overlaps_itself(tensor(index))) throw invalid(index, "is written to, so its elements must not overlap");
    for (int64_t other = 0; other < std::ssize(starts_); ++other)
      if (other != index && !is_scalar(other) && overlap(tensor(index), tensor(other)))
        throw invalid(index, "is written to, so it must not overlap ", argument(other).name);
  }
}

void Frame::check_result_sizes(const int64_t* sizes) const {
  for (int64_t index = entry_->parameter_count; index < std::ssize(starts_); ++index) {
    const std::span<const int64_t> given = tensor(index).sizes(), planned(sizes, given.size());
    if (!std::ranges::equal(given, planned))
      throw invalid(index, "must have shape ", describe(planned), ", but has ", describe(given));
    sizes += given.size();
  }
}

}  // namespace ingot::runtime
