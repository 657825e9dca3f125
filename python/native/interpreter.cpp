#include "python/native/interpreter.h"

#include <unistd.h>

#include <atomic>

namespace ingot::python {
namespace {

std::atomic<bool> is_exiting = false;

const char* exception_name(ingot_status status) {
  switch (status) {
    case INGOT_INVALID_ARGUMENT: return "ArgumentError";
    case INGOT_CHECK_FAILED: return "CheckError";
    case INGOT_OUT_OF_MEMORY: return "OutOfMemoryError";
    default: return "MachineError";
  }
}

// An exiting interpreter ends a daemon thread that asks for the GIL by unwinding it, which would run destructors that
// need the GIL. Such a thread sleeps here instead, in a frame of its own that no noexcept cuts short.
[[gnu::noinline]] void sleep_if_ended(auto&& take_gil) {
  struct Guard {
    bool has_returned = false;
    ~Guard() {
      while (!has_returned) pause();
    }
  } guard;
  take_gil();
  guard.has_returned = true;
}

}  // namespace

void raise(ingot_status status, const std::string& message) {
  const nb::object text = nb::steal(PyUnicode_DecodeUTF8(message.data(), std::ssize(message), "replace"));
  const nb::object type = nb::module_::import_("ingot._errors").attr(exception_name(status));
  PyErr_SetObject(type.ptr(), text.ptr());
  throw nb::python_error();
}

void check(ingot_status status, const ingot_context* context) {
  if (status == INGOT_OK) return;
  const ingot_error& error = *ingot_context_error(context);
  raise(status,
        error.file ? concat(error.file, ":", error.line, ":", error.column, ": ", error.message) : error.message);
}

std::string class_of(nb::handle object) { return nb::inst_name(object).c_str(); }

nb::object interop(const char* name) { return nb::module_::import_("ingot._interop").attr(name); }

void reacquire_gil(PyThreadState* thread) {
  sleep_if_ended([&] { PyEval_RestoreThread(thread); });
}

void release_from_anywhere(PyObject* object) noexcept {
  if (is_exiting) return;
  PyGILState_STATE state{};
  sleep_if_ended([&] { state = PyGILState_Ensure(); });
  Py_DECREF(object);
  PyGILState_Release(state);
}

void note_interpreter_exit() { is_exiting = true; }

}  // namespace ingot::python
