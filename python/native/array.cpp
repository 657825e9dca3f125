#include "python/native/array.h"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>

#include <bit>
#include <cstring>

#include "python/native/context.h"
#include "python/native/in_flight.h"
#include "python/native/producer.h"

namespace ingot::python {
namespace {

using namespace nb::literals;
using Self = nb::pointer_and_handle<Array>;
using Pair = std::pair<int, int>;

template <class Managed>
nb::object export_as(nb::object owner, uint64_t flags) {
  auto* managed = new Managed{};
  managed->dl_tensor = nb::cast<const Array&>(owner).view.tensor();
  managed->manager_ctx = owner.release().ptr();
  managed->deleter = [](Managed* self) {
    release_from_anywhere(static_cast<PyObject*>(self->manager_ctx));
    delete self;
  };
  if constexpr (std::same_as<Managed, DLManagedTensorVersioned>) {
    managed->version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
    managed->flags = flags;
  }
  return make_capsule(managed);
}

Pair dlpack_device(const Array& array) { return {array.view.device.device_type, array.view.device.device_id}; }

void hand_to_stream(Memory& memory, nb::handle name) {
  if (!memory.stream().gpu) return;
  const int64_t handle = name.is_none() ? 0 : nb::cast<int64_t>(name);
  if (handle < -1) throw nb::value_error("stream must be None, -1, or a CUDA stream");
  if (handle != -1) {
    const Stream consumer(*memory.stream().gpu, handle);
    if (consumer == memory.stream()) return memory.note_export();
    consumer.follow(memory.stream());
  }
  memory.note_unseen_user();
}

nb::object to_dlpack(Self self, nb::handle stream, nb::handle max_version, nb::handle device, nb::handle copy) {
  const Pair own = dlpack_device(*self.p), wanted = device.is_none() ? own : nb::cast<Pair>(device);
  if (wanted != own && wanted != Pair{kDLCPU, 0}) throw nb::buffer_error("an array can be copied only to the host");
  if (wanted != own && copy.is(Py_False)) throw nb::buffer_error("the array cannot reach the host without a copy");

  nb::object exported = nb::borrow(self.h);
  const bool is_copied = wanted != own || copy.is(Py_True);
  if (is_copied) exported = nb::cast(wanted.first == kDLCUDA ? self.p->copy_within_device() : self.p->copy_to_host());
  const Array& array = nb::cast<const Array&>(exported);
  hand_to_stream(*array.memory, stream);

  if (!max_version.is_none() && nb::cast<Pair>(max_version).first >= DLPACK_MAJOR_VERSION)
    return export_as<DLManagedTensorVersioned>(exported,
                                               (is_copied ? DLPACK_FLAG_BITMASK_IS_COPIED : 0) |
                                                   (array.is_marked_read_only ? DLPACK_FLAG_BITMASK_READ_ONLY : 0));
  if (array.is_marked_read_only)
    throw nb::buffer_error("a read-only array can be exported only in DLPack 1.0 or later");
  return export_as<DLManagedTensor>(exported, 0);
}

nb::object to_numpy(Self self, nb::handle dtype, nb::handle copy) {
  if (self.p->view.is_on_host()) return interop("to_numpy")(self.h, dtype, copy);
  if (copy.is(Py_False)) throw nb::value_error("an array on a GPU cannot become NumPy's without a copy");
  return interop("to_numpy")(self.p->copy_to_host(), dtype, nb::none());
}

nb::object item(Self self) {
  if (self.p->view.element_count() != 1) throw nb::value_error("only an array of one element is a number");
  return to_numpy(self, nb::none(), nb::none()).attr("item")();
}

nb::tuple scaled(std::span<const int64_t> numbers, int64_t factor) {
  nb::list list;
  for (const int64_t number : numbers) list.append(number * factor);
  return nb::tuple(list);
}

std::string device_name(const Array& array) {
  return array.view.is_on_host() ? "cpu" : concat("cuda:", array.view.device.device_id);
}

template <class T>
T load(const char* address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

}  // namespace

Array Array::like(View view, const Stream& stream) {
  const View::Extent extent = view.extent();
  auto memory = std::make_shared<Memory>(extent.bytes, stream);
  view.data = static_cast<char*>(memory->data()) + extent.before;
  view.device = stream.device();
  return {view, std::move(memory)};
}

Array Array::from_dlpack(nb::handle array) {
  if (nb::isinstance<Array>(array)) return nb::cast<const Array&>(array);
  Imported imported(array);
  Stream stream;
  std::optional<Stream> current;
  if (imported.view.is_on_gpu()) {
    Gpu& gpu = Gpu::get(imported.view.device.device_id);
    current = imported.producer->current_stream(gpu);
    stream = current.value_or(Stream(gpu, 0));
  } else if (!imported.view.is_on_host()) {
    raise(INGOT_INVALID_ARGUMENT, "the array is neither on the host nor on a CUDA device");
  }
  imported.read(array, stream.gpu ? &stream : nullptr);
  nb::object owner = imported.capsule ? imported.capsule : interop("pin_storage")(array);
  auto memory = std::make_shared<Memory>(std::move(owner), stream);
  if (current) memory->set_producer(imported.producer);
  return {imported.view, std::move(memory), imported.is_writable(),
          (imported.flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0};
}

Array Array::copy_to_host() const {
  Array copy = like(view, {});
  const auto [before, bytes] = view.extent();
  const Stream stream = memory->stream();
  if (!stream.gpu) {
    copy_elements(copy.view, view);
    return copy;
  }
  if (stream.is_capturing())
    raise(INGOT_INVALID_ARGUMENT, "an array cannot be read while its stream is being captured");
  if (memory->has_unseen_users() || memory->is_borrowed()) stream.gpu->synchronize();
  Context& context = Context::on(stream);
  context.run(ingot_download, copy.view.data - before, view.data - before, bytes);
  release_finished();
  if (const Receipt writer = memory->receipt(); writer.context != &context) writer.raise_failure(stream);
  context.raise_failure(stream);
  return copy;
}

Array Array::copy_within_device() const {
  const Stream stream = memory->stream();
  Array copy = like(view, stream);
  copy.memory->set_producer(memory->producer());
  copy.memory->set_receipt(memory->receipt());
  const auto [before, bytes] = view.extent();
  const auto start = [&](const View& of) { return reinterpret_cast<CUdeviceptr>(of.data - before); };
  const Gpu::Scope scope(*stream.gpu);
  if (bytes > 0)
    check(driver().cuMemcpyDtoDAsync(start(copy.view), start(view), bytes, stream.handle), "copy an array");
  if (memory->is_borrowed() && !stream.is_capturing())
    hold_until_done(stream, {{nb::cast(*this, nb::rv_policy::copy), {}, view.data, static_cast<size_t>(bytes)}});
  return copy;
}

nb::object to_number(const Array& array) {
  const char* data = array.view.data;
  switch (INGOT_DTYPE(array.view.dtype.code, array.view.dtype.bits)) {
    case INGOT_DTYPE(kDLFloat, 32): return nb::float_(load<float>(data));
    case INGOT_DTYPE(kDLFloat, 64): return nb::float_(load<double>(data));
    case INGOT_DTYPE(kDLBfloat, 16): return nb::float_(std::bit_cast<float>(uint32_t{load<uint16_t>(data)} << 16));
    default: return nb::cast(array, nb::rv_policy::copy).attr("item")();
  }
}

void bind_array(nb::module_& module) {
  nb::class_<Array>(module, "Array", nb::is_weak_referenceable(), nb::is_final(),
                    "An array on the host or a GPU. Other frameworks take it through DLPack, without a copy.")
      .def_prop_ro("shape", [](const Array& self) { return scaled(self.view.shape(), 1); })
      .def_prop_ro("strides",
                   [](const Array& self) {
                     return scaled(std::span(self.view.strides).first(self.view.rank), self.view.element_bytes());
                   })
      .def_prop_ro("ndim", [](const Array& self) { return self.view.rank; })
      .def_prop_ro("size", [](const Array& self) { return self.view.element_count(); })
      .def_prop_ro("dtype",
                   [](const Array& self) { return interop("numpy_dtype")(self.view.dtype.code, self.view.dtype.bits); })
      .def_prop_ro("device", device_name)
      .def_prop_ro("address", [](const Array& self) { return reinterpret_cast<uintptr_t>(self.view.data); })
      .def_prop_ro("writable", [](const Array& self) { return self.is_writable; })
      .def("item", item)
      .def("__bool__", [](Self self) { return item(self).attr("__bool__")(); })
      .def("__int__", [](Self self) { return nb::int_(item(self)); })
      .def("__float__", [](Self self) { return nb::float_(item(self)); })
      .def("__complex__", [](Self self) { return nb::module_::import_("builtins").attr("complex")(item(self)); })
      .def("__array__", to_numpy, "dtype"_a = nb::none(), "copy"_a = nb::none())
      .def("__dlpack__", to_dlpack, nb::kw_only(), "stream"_a = nb::none(), "max_version"_a = nb::none(),
           "dl_device"_a = nb::none(), "copy"_a = nb::none())
      .def("__dlpack_device__", dlpack_device)
      .def("__reduce__", [](Self self) { return nb::module_::import_("ingot._pickle").attr("reduce_array")(self.h); })
      .def("__repr__", [](Self self) {
        const View& view = self.p->view;
        return nb::str("ingot.Array(shape={}, dtype={}, device={!r})")
            .format(scaled(view.shape(), 1), interop("dtype_name")(view.dtype.code, view.dtype.bits),
                    device_name(*self.p));
      });
  module.def("from_dlpack", Array::from_dlpack, "array"_a, "Views any DLPack array as an `Array`, without a copy.");
}

}  // namespace ingot::python
