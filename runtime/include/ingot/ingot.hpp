// Ingot's runtime for C++17: owners for its handles, and exceptions for its statuses.
#ifndef INGOT_INGOT_HPP
#define INGOT_INGOT_HPP

#include <ingot/module.h>
#include <ingot/runtime.h>

#include <algorithm>
#include <array>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace ingot {
// Lets one program hold code that was built with this header and code built with a later one.
inline namespace v1 {

class Error : public std::runtime_error {
 public:
  Error(ingot_status status, const std::string& message) : std::runtime_error(message), status_(status) {}
  explicit Error(const ingot_error& error)
      : std::runtime_error(error.message),
        status_(error.status),
        file_(error.file ? error.file : ""),
        line_(error.line),
        column_(error.column),
        batch_index_(error.struct_size > offsetof(ingot_error, batch_index) ? error.batch_index : -1) {}

  ingot_status status() const noexcept { return status_; }
  // Empty, and the line and column 0, unless a graph file is at fault.
  const std::string& file() const noexcept { return file_; }
  int64_t line() const noexcept { return line_; }
  int64_t column() const noexcept { return column_; }
  // The first member of a batch whose values failed, or -1.
  int64_t batch_index() const noexcept { return batch_index_; }

 private:
  ingot_status status_;
  std::string file_;
  int64_t line_ = 0, column_ = 0, batch_index_ = -1;
};

// Throws the failure behind a status that the C interface returned.
inline void check(const ingot_context* context, ingot_status status) {
  if (status != INGOT_OK) throw Error(*ingot_context_error(context));
}

inline constexpr DLDevice cpu{kDLCPU, 0};
constexpr DLDevice cuda(int32_t index = 0) { return {kDLCUDA, index}; }

// The CPU, or the first GPU, whichever the module was compiled for.
inline DLDevice default_device(const ingot_module* module) {
  return {static_cast<DLDeviceType>(module->device_type), 0};
}

inline const ingot_entry* find_entry(const ingot_module* module, const std::string& name) {
  if (const ingot_entry* entry = ingot_find_entry(module, name.c_str())) return entry;
  throw Error(INGOT_INVALID_ARGUMENT, "the module has no entry named '" + name + "'");
}

// Storage for the 16-bit floats, which C++17 lacks.
struct Float16 {
  uint16_t bits;
};
struct BFloat16 {
  uint16_t bits;
};

// The DLPack code of an element type. Specialise it for a type of your own, such as __half.
template <class T, class = void>
struct TypeCode;
template <class T>
struct TypeCode<T, std::enable_if_t<std::is_integral_v<T>>>
    : std::integral_constant<DLDataTypeCode, std::is_signed_v<T> ? kDLInt : kDLUInt> {};
template <class T>
struct TypeCode<std::complex<T>> : std::integral_constant<DLDataTypeCode, kDLComplex> {};
template <>
struct TypeCode<bool> : std::integral_constant<DLDataTypeCode, kDLBool> {};
template <>
struct TypeCode<float> : std::integral_constant<DLDataTypeCode, kDLFloat> {};
template <>
struct TypeCode<double> : std::integral_constant<DLDataTypeCode, kDLFloat> {};
template <>
struct TypeCode<Float16> : std::integral_constant<DLDataTypeCode, kDLFloat> {};
template <>
struct TypeCode<BFloat16> : std::integral_constant<DLDataTypeCode, kDLBfloat> {};

template <class T>
inline constexpr DLDataType dtype_of{TypeCode<std::remove_cv_t<T>>::value, 8 * sizeof(T), 1};

// A number for each axis, held without allocating: {rows, columns}.
class Axes {
 public:
  template <class... Integers, class = std::enable_if_t<(std::is_integral_v<Integers> && ...)>>
  Axes(Integers... values) : values_{static_cast<int64_t>(values)...}, rank_(sizeof...(values)) {}

  template <class Iterator, class = typename std::iterator_traits<Iterator>::iterator_category>
  Axes(Iterator first, Iterator last) {
    for (; first != last; ++first) {
      if (rank_ == values_.size())
        throw Error(INGOT_INVALID_ARGUMENT, "a tensor has at most " + std::to_string(rank_) + " axes");
      values_[rank_++] = static_cast<int64_t>(*first);
    }
  }

  size_t size() const noexcept { return rank_; }
  const int64_t* begin() const noexcept { return values_.data(); }
  const int64_t* end() const noexcept { return begin() + rank_; }
  int64_t operator[](size_t axis) const noexcept { return values_[axis]; }
  int64_t& operator[](size_t axis) noexcept { return values_[axis]; }

  friend bool operator==(const Axes& a, const Axes& b) { return std::equal(a.begin(), a.end(), b.begin(), b.end()); }
  friend bool operator!=(const Axes& a, const Axes& b) { return !(a == b); }

 private:
  std::array<int64_t, INGOT_MAX_RANK> values_{};
  size_t rank_ = 0;
};

namespace detail {

inline int64_t times_size(int64_t count, int64_t size) {
  if (size < 0 || __builtin_mul_overflow(count, size, &count))
    throw Error(INGOT_INVALID_ARGUMENT, "a tensor's sizes are negative or too large");
  return count;
}

inline int64_t byte_count(int64_t element_bytes, const Axes& shape) {
  int64_t bytes = element_bytes;
  for (int64_t size : shape) bytes = times_size(bytes, size);
  return bytes;
}

inline Axes dense_strides(const Axes& shape) {
  Axes strides = shape;
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0; stride = times_size(stride, shape[axis])) strides[axis] = stride;
  return strides;
}

}  // namespace detail

// Describes memory that something else owns. Strides count elements; without them the tensor is dense and row-major.
class Tensor {
 public:
  template <class T>
  Tensor(T* data, DLDevice device, const Axes& shape) : Tensor(data, device, shape, detail::dense_strides(shape)) {}

  template <class T>
  Tensor(T* data, DLDevice device, const Axes& shape, const Axes& strides) : shape_(shape), strides_(strides) {
    if (strides.size() != shape.size()) throw Error(INGOT_INVALID_ARGUMENT, "a tensor needs a stride for each axis");
    point_at({const_cast<std::remove_cv_t<T>*>(data), device, static_cast<int32_t>(shape.size()), dtype_of<T>, nullptr,
              nullptr, 0});
  }

  Tensor(const Tensor& other) noexcept { *this = other; }
  Tensor& operator=(const Tensor& other) noexcept {  // NOLINT(bugprone-unhandled-self-assignment): it owns nothing
    shape_ = other.shape_;
    strides_ = other.strides_;
    point_at(other.tensor_);
    return *this;
  }

  const Axes& shape() const noexcept { return shape_; }
  const Axes& strides() const noexcept { return strides_; }
  // Valid while this descriptor lives.
  const DLTensor* get() const noexcept { return &tensor_; }
  operator const DLTensor*() const noexcept { return get(); }

 private:
  void point_at(const DLTensor& memory) noexcept {
    tensor_ = memory;
    tensor_.shape = &shape_[0];
    tensor_.strides = &strides_[0];
  }

  Axes shape_, strides_;
  DLTensor tensor_{};
};

// An argument of a packed call: a number, or anything that converts to `const DLTensor*`.
template <class T>
ingot_value to_value(const T& argument) {
  ingot_value value{};
  if constexpr (std::is_floating_point_v<T>) {
    value.kind = INGOT_VALUE_REAL;
    value.as.real = static_cast<double>(argument);
  } else if constexpr (std::is_unsigned_v<T>) {
    value.kind = INGOT_VALUE_UNSIGNED;
    value.as.unsigned_integer = argument;
  } else if constexpr (std::is_integral_v<T>) {
    value.kind = INGOT_VALUE_INTEGER;
    value.as.integer = argument;
  } else {
    value.kind = INGOT_VALUE_TENSOR;
    value.as.tensor = argument;
  }
  return value;
}

template <class T>
ingot_value to_value(const std::complex<T>& argument) {
  ingot_value value{};
  value.kind = INGOT_VALUE_COMPLEX;
  value.as.parts[0] = static_cast<double>(argument.real());
  value.as.parts[1] = static_cast<double>(argument.imag());
  return value;
}

// Owns an ingot_context. Each member throws Error where the C function of its name fails, and leaves the context
// usable.
class Context {
 public:
  explicit Context(DLDevice device, void* stream = nullptr) : Context(options_for(device, stream)) {}

  explicit Context(const ingot_context_options& options) : device_(options.device) {
    ingot_context* context = nullptr;
    check(nullptr, ingot_context_create(&options, &context));
    context_.reset(context, ingot_context_destroy);
  }

  Context(Context&&) noexcept = default;
  Context& operator=(Context&&) noexcept = default;

  ingot_context* get() const noexcept { return context_.get(); }
  DLDevice device() const noexcept { return device_; }

  void sync() { call(ingot_context_sync); }
  void set_stream(void* stream) { call(ingot_context_set_stream, stream); }
  void release_caches() { call(ingot_context_release_caches); }

  // Calls a function that takes a context first, as those of a module's header do: call(filter_apply, x, h, 0.5, y).
  template <class... Parameters, class... Arguments>
  void call(ingot_status (*function)(ingot_context*, Parameters...), const Arguments&... arguments) {
    check(get(), function(get(), arguments...));
  }

  // Calls an entry that is chosen at run time, with its parameters and then its results.
  template <class... Arguments>
  void call(const ingot_entry* entry, const Arguments&... arguments) {
    call(ingot_call, entry, pack(arguments...).data(), sizeof...(arguments));
  }

  template <class... Arguments>
  void call(const ingot_module* module, const std::string& name, const Arguments&... arguments) {
    call(find_entry(module, name), arguments...);
  }

  template <class... Parameters>
  void prepare(const ingot_entry* entry, const Parameters&... parameters) {
    call(ingot_prepare, entry, pack(parameters...).data(), sizeof...(parameters));
  }

  template <class... Parameters>
  size_t workspace_size(const ingot_entry* entry, const Parameters&... parameters) {
    size_t bytes = 0;
    call(ingot_workspace_size, entry, pack(parameters...).data(), sizeof...(parameters), &bytes);
    return bytes;
  }

  template <class... Parameters>
  std::vector<Axes> result_shapes(const ingot_entry* entry, const Parameters&... parameters) {
    const size_t count = entry ? static_cast<size_t>(entry->result_count) : 0;
    std::vector<int64_t> sizes(count * INGOT_MAX_RANK);
    call(ingot_result_shapes, entry, pack(parameters...).data(), sizeof...(parameters), sizes.data());
    std::vector<Axes> shapes;
    for (const int64_t* next = sizes.data(); shapes.size() < count; next += shapes.back().size()) {
      const ingot_argument* const* results = entry->arguments + entry->parameter_count;
      shapes.emplace_back(next, next + results[shapes.size()]->rank);
    }
    return shapes;
  }

 private:
  template <class T>
  friend class Buffer;

  static ingot_context_options options_for(DLDevice device, void* stream) {
    ingot_context_options options{};
    options.struct_size = sizeof options;
    options.device = device;
    options.stream = stream;
    return options;
  }

  template <class... Arguments>
  static std::array<ingot_value, sizeof...(Arguments)> pack(const Arguments&... arguments) {
    return {to_value(arguments)...};
  }

  std::shared_ptr<ingot_context> context_;
  DLDevice device_;
};

// Owns a dense row-major tensor on a context's device, and keeps that context alive. Every member, the destructor too,
// counts as a use of the context, which serves one thread at a time.
template <class T>
class Buffer {
 public:
  // The elements start out indeterminate.
  Buffer(Context& context, const Axes& shape)
      : bytes_(static_cast<size_t>(detail::byte_count(sizeof(T), shape))),
        memory_(allocate(context, bytes_), Release{context.context_}),
        tensor_(data(), context.device(), shape) {}

  // `elements` is a contiguous container in host memory, here and below.
  template <class Elements>
  Buffer(Context& context, const Axes& shape, const Elements& elements) : Buffer(context, shape) {
    upload(elements);
  }

  T* data() const noexcept { return memory_.get(); }
  size_t size() const noexcept { return bytes_ / sizeof(T); }
  const Axes& shape() const noexcept { return tensor_.shape(); }
  const Tensor& tensor() const noexcept { return tensor_; }
  operator const DLTensor*() const noexcept { return tensor_; }

  // The copies follow the work that the context has queued, and are done on return.
  void upload(const T* elements, size_t count) {
    check_count(count);
    check(context(), ingot_upload(context(), data(), elements, bytes_));
  }

  void download(T* elements, size_t count) const {
    check_count(count);
    check(context(), ingot_download(context(), elements, data(), bytes_));
  }

  template <class Elements>
  void upload(const Elements& elements) {
    upload(std::data(elements), std::size(elements));
  }

  std::vector<T> download() const {
    std::vector<T> elements(size());
    download(elements.data(), elements.size());
    return elements;
  }

 private:
  struct Release {
    std::shared_ptr<ingot_context> context;
    void operator()(T* memory) const noexcept { ingot_free(context.get(), memory); }
  };

  static T* allocate(Context& context, size_t bytes) {
    void* memory = nullptr;
    context.call(ingot_allocate, bytes, &memory);
    return static_cast<T*>(memory);
  }

  ingot_context* context() const noexcept { return memory_.get_deleter().context.get(); }

  void check_count(size_t count) const {
    if (count != size())
      throw Error(INGOT_INVALID_ARGUMENT,
                  "the buffer holds " + std::to_string(size()) + " elements, but got " + std::to_string(count));
  }

  size_t bytes_;
  std::unique_ptr<T, Release> memory_;
  Tensor tensor_;
};

}  // namespace v1
}  // namespace ingot

#endif
