// One call of an entry, from Python's objects to the runtime's values and back.
#pragma once

#include <optional>

#include "python/native/array.h"
#include "python/native/context.h"
#include "python/native/producer.h"
#include "python/native/signature.h"

namespace ingot::python {

class Call {
 public:
  // Without a `device`, the arguments decide. `objects` come from Signature::flatten.
  Call(const Signature& signature, std::optional<int> device, std::vector<nb::object> objects);

  nb::object run();
  void prepare();

 private:
  struct Tensor {
    int64_t index;
    const Array* array = nullptr;  // if it is one of ours
    std::optional<Imported> imported;
    std::optional<Array> device_copy;  // of a host array that the module wants on the GPU
    DLTensor passed{};

    const View& view() const { return array ? array->view : imported->view; }
  };

  struct CurrentStream {
    const Producer* producer;
    std::optional<Stream> stream;
  };

  const CurrentStream* find_stream(const Producer* producer) const;
  const ingot_argument& argument(int64_t index) const { return *entry_.arguments[index]; }
  bool is_written(const Tensor& tensor) const;
  bool needs_device_copy(const Tensor& tensor) const;
  bool is_on_our_gpu(const Tensor& tensor) const;
  bool is_synchronous() const;
  void naming(const Tensor& tensor, const auto& action) const;
  void pass(Tensor& tensor, const View& view);

  void collect_arguments();
  void choose_stream(std::optional<int> device);
  void read_tensors();
  std::vector<int64_t> result_sizes() const;
  void allocate_results();
  void check_before_copying();
  void upload(Tensor& tensor);
  void download(const Tensor& tensor);
  void follow_arguments() const;
  void outlast_call() const;

  const Signature& signature_;
  const ingot_entry& entry_;
  std::vector<nb::object> objects_;
  std::vector<ingot_value> values_;
  std::vector<Tensor> tensors_;  // never reallocated: the values point into it
  std::vector<int64_t> missing_results_;
  Stream stream_;
  const Producer* producer_ = nullptr;  // whose current stream that is
  std::vector<CurrentStream> current_streams_;
  bool is_capturing_ = false;
  Context* context_ = nullptr;
};

}  // namespace ingot::python
