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
    case INGOT_SINGULAR:
    case INGOT_NOT_POSITIVE_DEFINITE:
    case INGOT_NO_CONVERGENCE: return "LinAlgError";
    case INGOT_INDEX_OUT_OF_RANGE: return "OutOfRangeError";
    case INGOT_ASSERTION_FAILED: return "AssertError";
    default: return "MachineError";
  }
}

nb::object exception_type(ingot_status status) {
  return nb::module_::import_("ingot._errors").attr(exception_name(status));
}

nb::object decode(const std::string& text) {
  return nb::steal(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
}

[[noreturn]] void raise_exception(const nb::object& exception) {
  PyErr_SetObject(exception.type().ptr(), exception.ptr());
  throw nb::python_error();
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
  raise_exception(exception_type(status)(decode(message)));
}

Outcome::Outcome(ingot_status status, const ingot_context* context) : status_(status) {
  if (status == INGOT_OK) return;
  const ingot_error& error = *ingot_context_error(context);
  message_ = error.message;
  file_ = error.file ? error.file : "";
  line_ = error.line;
  column_ = error.column;
  batch_index_ = error.batch_index;
}

void Outcome::check() const {
  if (status_ == INGOT_OK) return;
  if (file_.empty()) raise(status_, message_);
  const nb::object exception = exception_type(status_)(decode(concat(file_, ":", line_, ":", column_, ": ", message_)));
  exception.attr("file") = nb::steal(PyUnicode_DecodeFSDefault(file_.c_str()));
  exception.attr("line") = line_;
  exception.attr("column") = column_;
  if (batch_index_ >= 0) exception.attr("batch_index") = batch_index_;
  raise_exception(exception);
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
