// ingot._native. Its types are written down in _native.pyi.
#include <dlfcn.h>
#include <nanobind/stl/optional.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "python/native/call.h"
#include "python/native/in_flight.h"

namespace ingot::python {
namespace {

using namespace nb::literals;

// From memory, so that what runs is what was checked, whatever happens to a file.
void* open_image(const nb::bytes& image) {
  const int file = memfd_create("ingot-module", MFD_CLOEXEC);
  const bool is_written = file >= 0 && write(file, image.data(), image.size()) == std::ssize(image);
  const int write_error = errno;
  // The loader takes a path that it has seen for the same library, so a count is spelt into each.
  static uint64_t count = 0;
  std::string path = "/proc/self/fd/";
  for (uint64_t bits = ++count; bits != 0; bits /= 2) path += bits % 2 ? ".//" : "./";
  void* handle = is_written ? dlopen(concat(path, file).c_str(), RTLD_NOW | RTLD_LOCAL) : nullptr;
  if (file >= 0) close(file);
  if (handle) return handle;
  raise(INGOT_INCOMPATIBLE_MODULE,
        concat("could not load the module: ", is_written ? dlerror() : std::strerror(write_error)));
}

// Never unloaded: contexts and captured graphs refer to it.
struct Library {
  explicit Library(const nb::bytes& image) {
    void* handle = open_image(image);
    const auto describe = reinterpret_cast<ingot_module_function>(dlsym(handle, INGOT_MODULE_SYMBOL));
    if (!describe) {
      dlclose(handle);
      raise(INGOT_INCOMPATIBLE_MODULE, "the library was not made by `ingot compile`");
    }
    module = describe();
  }

  const ingot_module* module;
};

struct Entry {
  Entry(const Library& library, int64_t index, std::optional<int> device)
      : signature(*library.module->entries[index]), device(device) {}

  Call call(const nb::args& positional, const nb::kwargs& keywords, nb::handle out) const {
    return {signature, device, signature.flatten(positional, keywords, out)};
  }

  Signature signature;
  std::optional<int> device;
};

nb::tuple describe_gpu(int index) {
  ingot_gpu_info info{.struct_size = sizeof info};
  check(without_gil([&] { return ingot_describe_gpu(index, &info); }));
  return nb::make_tuple(nb::str(info.name), info.architecture);
}

void wait_for_gpus() {
  for (const Gpu* gpu : Gpu::in_use()) gpu->synchronize();
  release_finished();
}

void synchronize() {
  wait_for_gpus();
  Context::raise_any_failure();
}

void release_memory() {
  wait_for_gpus();
  for (Context* context : Context::within_reach()) context->run(ingot_context_release_caches);
  for (Gpu* gpu : Gpu::in_use()) release_cached_memory(*gpu);
  Context::raise_any_failure();
}

void bind(nb::module_& module) {
  nb::class_<Library>(module, "Library")
      .def(nb::init<const nb::bytes&>())
      .def_prop_ro("name", [](const Library& self) { return self.module->name; })
      .def_prop_ro("docstring", [](const Library& self) { return self.module->docstring; })
      .def_prop_ro("target", [](const Library& self) { return self.module->device_type == kDLCPU ? "cpu" : "cuda"; })
      .def_prop_ro("entry_count", [](const Library& self) { return self.module->entry_count; });

  nb::class_<Entry>(module, "Entry")
      .def(nb::init<const Library&, int64_t, std::optional<int>>(), "library"_a, "index"_a, "device"_a.none())
      .def("__call__", [](const Entry& self, const nb::args& positional,
                          const nb::kwargs& keywords) { return self.call(positional, keywords, {}).run(); })
      .def("_into", [](const Entry& self, const nb::tuple& out, const nb::args& positional,
                       const nb::kwargs& keywords) { return self.call(positional, keywords, out[0]).run(); })
      .def("_prepare", [](const Entry& self, const nb::args& positional,
                          const nb::kwargs& keywords) { self.call(positional, keywords, {}).prepare(); })
      .def("_describe", [](const Entry& self) {
        const ingot_entry& entry = self.signature.entry();
        return nb::make_tuple(entry.name, entry.signature, entry.docstring, self.signature.describe_parameters());
      });

  bind_array(module);
  module.attr("version") = ingot_version();
  module.def("describe_gpu", describe_gpu);
  module.def("release_finished", release_finished);
  module.def("raise_any_failure", Context::raise_any_failure);
  module.def("synchronize", synchronize, "Waits for every GPU that Ingot has used, and raises what failed there.");
  module.def("release_memory", release_memory,
             "Waits, then gives back the memory that is cached for results and for this thread's calls.");

  nb::set_leak_warnings(false);  // see `lasting`
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(note_interpreter_exit));
}

}  // namespace
}  // namespace ingot::python

NB_MODULE(_native, module) { ingot::python::bind(module); }
