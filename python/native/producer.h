// Reading other frameworks' arrays through DLPack.
#pragma once

#include <optional>

#include "python/native/gpu.h"
#include "python/native/view.h"

namespace ingot::python {

// How the arrays of one type are read.
struct Producer {
  static const Producer& of(nb::handle array);

  // None if the framework has no such notion.
  std::optional<Stream> current_stream(Gpu& gpu) const;

  nb::object type;
  const DLPackExchangeAPI* exchange = nullptr;
  // As in _interop.Framework.
  nb::object stream_function;
  bool is_numpy = false, is_immutable = false, is_torch = false;
};

// Reading takes two steps, since `__dlpack__` wants a stream, and which stream depends on all arguments' devices.
struct Imported {
  // Learns at least `view.device`.
  explicit Imported(nb::handle array);
  // `stream` is for `__dlpack__`: the one on which the elements are to be ready, or null on the host.
  void read(nb::handle array, const Stream* stream);

  bool is_writable() const {
    return !producer->is_immutable && !(flags & (DLPACK_FLAG_BITMASK_READ_ONLY | DLPACK_FLAG_BITMASK_IS_COPIED));
  }

  const Producer* producer;
  View view;
  uint64_t flags = 0;
  nb::object capsule;  // owns the memory; without one, the array does

 private:
  void adopt(nb::object exported);
};

// The capsules of DLPack's two structs.
template <class Managed>
inline constexpr const char* capsule_name = std::same_as<Managed, DLManagedTensor> ? "dltensor" : "dltensor_versioned";

// Calls the deleter in the end, unless a consumer has renamed the capsule.
template <class Managed>
nb::object make_capsule(Managed* managed) {
  return nb::steal(PyCapsule_New(managed, capsule_name<Managed>, [](PyObject* capsule) {
    if (!PyCapsule_IsValid(capsule, capsule_name<Managed>)) return;
    const nb::error_scope pending_exception;
    auto* unused = static_cast<Managed*>(PyCapsule_GetPointer(capsule, capsule_name<Managed>));
    if (unused->deleter) unused->deleter(unused);
  }));
}

}  // namespace ingot::python
