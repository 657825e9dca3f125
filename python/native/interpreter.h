// Living with the interpreter: its exceptions, its lock and its end.
#pragma once

#include <ingot/module.h>
#include <nanobind/nanobind.h>

#include <concepts>
#include <string>
#include <string_view>

namespace ingot::python {

namespace nb = nanobind;

inline void append(std::string& text, std::string_view piece) { text += piece; }
inline void append(std::string& text, std::integral auto number) { text += std::to_string(number); }

std::string concat(const auto&... pieces) {
  std::string text;
  (append(text, pieces), ...);
  return text;
}

// Raises the exception that stands for a status.
[[noreturn]] void raise(ingot_status status, const std::string& message);

// What a function of the runtime answered, with a copy of its error, which the context's next user would replace.
class Outcome {
 public:
  Outcome(ingot_status status, const ingot_context* context);

  // Raises the error, if there is one.
  void check() const;

 private:
  ingot_status status_;
  std::string message_, file_;
  int64_t line_ = 0, column_ = 0, batch_index_ = -1;
};

// For the functions that take no context.
inline void check(ingot_status status) { Outcome(status, nullptr).check(); }

std::string class_of(nb::handle object);

// One of the package's functions in _interop.py.
nb::object interop(const char* name);

void reacquire_gil(PyThreadState* thread);

auto without_gil(auto&& action) noexcept {
  PyThreadState* thread = PyEval_SaveThread();
  auto result = action();
  reacquire_gil(thread);
  return result;
}

// Gives up a reference from any thread, at any time.
void release_from_anywhere(PyObject* object) noexcept;
void note_interpreter_exit();

// State that is shared under the GIL. It is never destroyed, since neither Python nor CUDA may be called by then.
template <class T>
T& lasting() {
  static T& state = *new T;
  return state;
}

}  // namespace ingot::python
