#include "python/native/call.h"

#include <algorithm>

#include "python/native/in_flight.h"
#include "runtime/frame.h"

namespace ingot::python {
namespace {

DLDataType element_type(const ingot_argument& argument) {
  constexpr int64_t codes = INGOT_DTYPE(1, 0);
  return {static_cast<uint8_t>(argument.dtype / codes), static_cast<uint8_t>(argument.dtype % codes), 1};
}

bool is_host_scalar(const ingot_argument& result) { return result.rank == 0 && (result.flags & INGOT_ARGUMENT_HOST); }

bool is_number(nb::handle object) {
  return PyFloat_Check(object.ptr()) || PyLong_Check(object.ptr()) || PyComplex_Check(object.ptr());
}

nb::handle array_type() {
  static const nb::handle type = nb::type<Array>();
  return type;
}

View dense_like(const View& view) { return {view.dtype, view.shape()}; }

}  // namespace

Call::Call(const Signature& signature, std::optional<int> device, std::vector<nb::object> objects)
    : signature_(signature), entry_(signature.entry()), objects_(std::move(objects)), values_(objects_.size()) {
  collect_arguments();
  if (entry_.module->device_type == kDLCUDA) choose_stream(device);
  read_tensors();
  context_ = &Context::on(stream_);
}

bool Call::is_written(const Tensor& tensor) const {
  return tensor.index >= entry_.parameter_count || (argument(tensor.index).flags & INGOT_ARGUMENT_INOUT);
}

bool Call::needs_device_copy(const Tensor& tensor) const {
  return stream_.gpu && tensor.view().is_on_host() && !(argument(tensor.index).flags & INGOT_ARGUMENT_HOST);
}

// The runtime refuses an array on any other.
bool Call::is_on_our_gpu(const Tensor& tensor) const {
  return stream_.gpu && tensor.view().is_on_gpu() && tensor.view().device.device_id == stream_.gpu->index();
}

bool Call::is_synchronous() const {
  if (!stream_.gpu) return true;
  return !is_capturing_ &&
         std::ranges::any_of(tensors_, [](const Tensor& tensor) { return tensor.view().is_on_host(); });
}

// Says which argument a framework's complaint is about.
void Call::naming(const Tensor& tensor, const auto& action) const {
  try {
    action();
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception) || error.matches(PyExc_MemoryError)) throw;
    signature_.refuse(argument(tensor.index).name, " cannot be used: ", nb::str(error.value()).c_str());
  }
}

void Call::pass(Tensor& tensor, const View& view) {
  tensor.passed = view.tensor();
  values_[tensor.index] = {INGOT_VALUE_TENSOR, {.tensor = &tensor.passed}};
}

void Call::collect_arguments() {
  tensors_.reserve(objects_.size());
  for (int64_t index = 0; index < std::ssize(objects_); ++index) {
    const nb::handle object = objects_[index];
    if (argument(index).flags & INGOT_ARGUMENT_SCALAR) {
      values_[index] = signature_.scalar(index, object);
    } else if (index >= entry_.parameter_count && (!object || (is_host_scalar(argument(index)) && is_number(object)))) {
      missing_results_.push_back(index);  // a number stands in `out` when an earlier result is passed back
    } else {
      Tensor& tensor = tensors_.emplace_back(index);
      if (object.type().is(array_type()))
        tensor.array = &nb::cast<const Array&>(object);
      else
        naming(tensor, [&] { tensor.imported.emplace(object); });
    }
  }
}

// The first framework that has a current stream decides: an argument's, or else one that our own arrays were used with.
// Failing that, the first of our own arrays does.
void Call::choose_stream(std::optional<int> device) {
  for (const Tensor& tensor : tensors_)
    if (!device && tensor.view().is_on_gpu()) device = tensor.view().device.device_id;
  Gpu& gpu = Gpu::get(device.value_or(0));
  stream_ = Stream(gpu, 0);

  const auto ask = [&](const Producer* producer) {
    if (producer && !find_stream(producer)) current_streams_.push_back({producer, producer->current_stream(gpu)});
  };
  for (const Tensor& tensor : tensors_)
    if (tensor.imported && is_on_our_gpu(tensor)) ask(tensor.imported->producer);
  const Stream* of_array = nullptr;
  for (const Tensor& tensor : tensors_) {
    if (!tensor.array || !is_on_our_gpu(tensor)) continue;
    ask(tensor.array->memory->producer());
    if (!of_array) of_array = &tensor.array->memory->stream();
  }
  const auto first = std::ranges::find_if(current_streams_, [](const auto& known) { return known.stream.has_value(); });
  if (first != current_streams_.end()) {
    stream_ = *first->stream;
    producer_ = first->producer;
  } else if (of_array) {
    stream_ = *of_array;
  }
  is_capturing_ = stream_.is_capturing();
}

const Call::CurrentStream* Call::find_stream(const Producer* producer) const {
  const auto found = std::ranges::find(current_streams_, producer, &CurrentStream::producer);
  return found == current_streams_.end() ? nullptr : &*found;
}

void Call::read_tensors() {
  for (Tensor& tensor : tensors_) {
    if (tensor.imported) {
      // A framework that is given its own stream does nothing, and follow_arguments sees to the order.
      const Stream* stream = nullptr;
      if (is_on_our_gpu(tensor)) {
        const std::optional<Stream>& own = find_stream(tensor.imported->producer)->stream;
        stream = own ? &*own : &stream_;
      }
      naming(tensor, [&] { tensor.imported->read(objects_[tensor.index], stream); });
    }
    const bool is_destroyed = (argument(tensor.index).flags & INGOT_ARGUMENT_DONATED) && !needs_device_copy(tensor);
    if ((is_written(tensor) || is_destroyed) &&
        !(tensor.array ? tensor.array->is_writable : tensor.imported->is_writable()))
      signature_.refuse(argument(tensor.index).name, " is written to, but the array is read-only");
    pass(tensor, tensor.view());
  }
}

std::vector<int64_t> Call::result_sizes() const {
  std::vector<int64_t> sizes(entry_.result_count * INGOT_MAX_RANK);
  context_->ask(ingot_result_shapes, &entry_, values_.data(), entry_.parameter_count, sizes.data());
  return sizes;
}

void Call::allocate_results() {
  const std::vector<int64_t> sizes = result_sizes();
  const int64_t* next = sizes.data();
  for (int64_t index = entry_.parameter_count; index < std::ssize(objects_); next += argument(index++).rank) {
    if (!std::ranges::binary_search(missing_results_, index)) continue;
    const ingot_argument& result = argument(index);
    const View view(element_type(result), {next, static_cast<size_t>(result.rank)});
    objects_[index] = nb::cast(Array::like(view, result.flags & INGOT_ARGUMENT_HOST ? Stream() : stream_));
    Tensor& tensor = tensors_.emplace_back(index, &nb::cast<const Array&>(objects_[index]));
    pass(tensor, tensor.view());
  }
}

// The call will see only dense copies that overlap nothing, so its checks are first made on the arrays themselves.
void Call::check_before_copying() {
  const DLDevice gpu = stream_.device();
  for (Tensor& tensor : tensors_)
    if (needs_device_copy(tensor)) tensor.passed.device = gpu;
  try {
    runtime::Frame frame;
    frame.bind_call(entry_, values_, gpu);
    frame.check_result_sizes(result_sizes().data());
  } catch (const runtime::Failure& failure) {
    raise(failure.status, failure.message);
  }
}

void Call::upload(Tensor& tensor) {
  if (is_capturing_)
    signature_.refuse(argument(tensor.index).name, " is on the host, so it cannot be copied during a stream capture");
  const View& host = tensor.view();
  const View& device = tensor.device_copy.emplace(Array::like(dense_like(host), stream_)).view;
  pass(tensor, device);
  if (tensor.index >= entry_.parameter_count) return;
  if (host.is_dense()) return context_->run(ingot_upload, device.data, host.data, host.dense_bytes());
  const Array packed = Array::like(dense_like(host), {});
  copy_elements(packed.view, host);
  context_->run(ingot_upload, device.data, packed.view.data, host.dense_bytes());
}

void Call::download(const Tensor& tensor) {
  const View& host = tensor.view();
  const View& device = tensor.device_copy->view;
  if (host.is_dense()) return context_->run(ingot_download, host.data, device.data, host.dense_bytes());
  const Array packed = Array::like(dense_like(host), {});
  context_->run(ingot_download, packed.view.data, device.data, host.dense_bytes());
  copy_elements(host, packed.view);
}

void Call::follow_arguments() const {
  for (const auto& [producer, stream] : current_streams_)
    if (stream) stream_.follow(*stream);
  for (const Tensor& tensor : tensors_)
    if (tensor.array && is_on_our_gpu(tensor)) tensor.array->memory->move_to(stream_);
}

// Sees that no argument is read too early, nor freed or reused while the queued work needs it.
void Call::outlast_call() const {
  for (const auto& [producer, stream] : current_streams_)
    if (stream) stream->follow(stream_);
  std::vector<Held> held;
  held.reserve(tensors_.size());
  const Receipt receipt = context_->receipt(is_capturing_);
  for (const Tensor& tensor : tensors_) {
    if (!is_on_our_gpu(tensor)) continue;
    Memory* memory = tensor.array ? tensor.array->memory.get() : nullptr;
    if (memory) memory->move_to(stream_);  // again, since another thread may have moved it meanwhile
    if (memory && producer_) memory->set_producer(producer_);
    if (memory && is_written(tensor)) memory->set_receipt(receipt);
    if (memory && is_capturing_) memory->note_unseen_user();
    // Our own memory is reused in stream order. In a capture, frameworks keep their own rules for theirs.
    if (is_capturing_ ? memory != nullptr : !memory || memory->is_borrowed())
      held.push_back({objects_[tensor.index], memory ? nb::object() : tensor.imported->capsule, tensor.view().data,
                      static_cast<size_t>(tensor.view().extent().bytes)});
  }
  (is_capturing_ ? hold_for_graph : hold_until_done)(stream_, std::move(held));
}

nb::object Call::run() {
  if (!missing_results_.empty()) allocate_results();
  if (std::ranges::any_of(tensors_, [&](const Tensor& tensor) { return needs_device_copy(tensor); }))
    check_before_copying();
  for (Tensor& tensor : tensors_)
    if (needs_device_copy(tensor)) upload(tensor);

  if (stream_.gpu) follow_arguments();
  try {
    std::optional<Gpu::Scope> may_allocate;
    if (is_capturing_) may_allocate.emplace(*stream_.gpu);
    context_->run(ingot_call, &entry_, values_.data(), values_.size());
  } catch (const nb::python_error&) {
    if (stream_.gpu && !is_capturing_) outlast_call();  // some steps may be queued
    throw;
  }
  for (const Tensor& tensor : tensors_)
    if (tensor.device_copy && is_written(tensor)) download(tensor);
  if (stream_.gpu) outlast_call();
  if (is_synchronous()) context_->raise_failure(stream_);

  for (const int64_t index : missing_results_)
    if (is_host_scalar(argument(index))) objects_[index] = to_number(nb::cast<const Array&>(objects_[index]));
  return signature_.nest(objects_);
}

void Call::prepare() {
  for (Tensor& tensor : tensors_)
    if (needs_device_copy(tensor)) tensor.passed.strides = nullptr;
  context_->run(ingot_prepare, &entry_, values_.data(), entry_.parameter_count);
}

}  // namespace ingot::python
