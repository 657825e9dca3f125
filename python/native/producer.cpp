#include "python/native/producer.h"

#include <map>

namespace ingot::python {
namespace {

using namespace nb::literals;

struct Names {
  static nb::object intern(const char* name) { return nb::steal(PyUnicode_InternFromString(name)); }

  nb::object dlpack = intern("__dlpack__"), dlpack_device = intern("__dlpack_device__");
  nb::object is_conj = intern("is_conj"), is_neg = intern("is_neg");
  nb::object max_version = nb::make_tuple(DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION);
};

template <class T>
T* contents(nb::handle capsule, const char* name) {
  return static_cast<T*>(PyCapsule_IsValid(capsule.ptr(), name) ? PyCapsule_GetPointer(capsule.ptr(), name) : nullptr);
}

const DLPackExchangeAPI* find_exchange(nb::handle type) {
  for (const char* attribute : {"__dlpack_c_exchange_api__", "__c_dlpack_exchange_api__"}) {
    const auto* header =
        contents<DLPackExchangeAPIHeader>(nb::getattr(type, attribute, nb::none()), "dlpack_exchange_api");
    for (; header; header = header->prev_api)
      if (header->version.major == DLPACK_MAJOR_VERSION) return reinterpret_cast<const DLPackExchangeAPI*>(header);
  }
  return nullptr;
}

Producer describe(nb::handle array) {
  const nb::handle type = array.type();
  const DLPackExchangeAPI* exchange = find_exchange(type);
  const nb::object framework = interop("framework_of")(type, exchange != nullptr);
  Producer producer{.type = nb::borrow(type),
                    .exchange = exchange,
                    .stream_function = framework.attr("current_stream"),
                    .is_numpy = nb::cast<bool>(framework.attr("is_numpy")),
                    .is_immutable = nb::cast<bool>(framework.attr("is_immutable")),
                    .is_torch = nb::cast<bool>(framework.attr("is_torch"))};
  if (!producer.exchange && !(nb::hasattr(array, "__dlpack__") && nb::hasattr(array, "__dlpack_device__")))
    raise(INGOT_INVALID_ARGUMENT, concat("an array with __dlpack__ is needed, but this is ", class_of(array)));
  return producer;
}

// PyTorch conjugates and negates by setting a bit, which DLPack does not carry.
void refuse_lazy_signs(nb::handle array, DLDataType dtype) {
  const Names& names = lasting<Names>();
  if (dtype.code == kDLComplex && array.attr(names.is_conj)().is(Py_True))
    raise(INGOT_INVALID_ARGUMENT, "it is a lazily conjugated view; pass its resolve_conj()");
  if (array.attr(names.is_neg)().is(Py_True))
    raise(INGOT_INVALID_ARGUMENT, "it is a lazily negated view; pass its resolve_neg()");
}

nb::object export_from(nb::handle array, nb::handle stream) {
  const Names& names = lasting<Names>();
  try {
    return array.attr(names.dlpack)("stream"_a = stream, "max_version"_a = names.max_version);
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_TypeError)) throw;
  }
  return array.attr(names.dlpack)("stream"_a = stream);  // from before DLPack 1.0
}

}  // namespace

const Producer& Producer::of(nb::handle array) {
  auto& known = lasting<std::map<PyObject*, Producer>>();
  const auto found = known.find(array.type().ptr());
  return found != known.end() ? found->second : known.emplace(array.type().ptr(), describe(array)).first->second;
}

std::optional<Stream> Producer::current_stream(Gpu& gpu) const {
  if (!stream_function.is_none()) {
    const nb::object answer = stream_function(gpu.index());
    return Stream(gpu, nb::cast<uintptr_t>(answer[0]), answer[1]);
  }
  if (!exchange) return std::nullopt;
  void* handle = nullptr;
  if (exchange->current_work_stream(kDLCUDA, gpu.index(), &handle) != 0) throw nb::python_error();
  return Stream(gpu, reinterpret_cast<uintptr_t>(handle));
}

Imported::Imported(nb::handle array) : producer(&Producer::of(array)) {
  if (const DLPackExchangeAPI* exchange = producer->exchange) {
    // The borrowed form has no flags, so it serves only PyTorch, whose tensors are never read-only.
    if (producer->is_torch && exchange->dltensor_from_py_object_no_sync) {
      DLTensor tensor{};
      if (exchange->dltensor_from_py_object_no_sync(array.ptr(), &tensor) != 0) throw nb::python_error();
      view = View(tensor);
    } else {
      DLManagedTensorVersioned* managed = nullptr;
      if (exchange->managed_tensor_from_py_object_no_sync(array.ptr(), &managed) != 0) throw nb::python_error();
      adopt(make_capsule(managed));
    }
  } else if (!producer->is_numpy) {
    const nb::object device = array.attr(lasting<Names>().dlpack_device)();
    view.device = {static_cast<DLDeviceType>(nb::cast<int>(nb::int_(device[0]))), nb::cast<int>(device[1])};
  }
}

void Imported::read(nb::handle array, const Stream* stream) {
  if (!producer->exchange) {
    const nb::object name = stream ? nb::object(nb::int_(stream->dlpack_name())) : nb::none();
    try {
      adopt(export_from(array, name));
    } catch (const nb::python_error&) {
      const nb::object bits = producer->is_numpy ? interop("bfloat16_bits")(array) : nb::none();
      if (bits.is_none()) throw;
      adopt(export_from(bits, name));
      view.dtype.code = kDLBfloat;
    }
  }
  if (producer->is_torch) refuse_lazy_signs(array, view.dtype);
}

// The capsule keeps its name, so that it calls the deleter when it is dropped.
void Imported::adopt(nb::object exported) {
  capsule = std::move(exported);
  if (const auto* managed = contents<DLManagedTensorVersioned>(capsule, capsule_name<DLManagedTensorVersioned>)) {
    if (managed->version.major != DLPACK_MAJOR_VERSION)
      raise(INGOT_INVALID_ARGUMENT, concat("it is exported in DLPack ", managed->version.major, ", which is unknown"));
    view = View(managed->dl_tensor);
    flags = managed->flags;
  } else if (const auto* legacy = contents<DLManagedTensor>(capsule, capsule_name<DLManagedTensor>)) {
    view = View(legacy->dl_tensor);
  } else {
    raise(INGOT_INVALID_ARGUMENT, "its __dlpack__ did not return an unused DLPack capsule");
  }
}

}  // namespace ingot::python
