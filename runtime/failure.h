// How failures travel: as exceptions inside the runtime, and as records once they reach C.
#pragma once

#include <ingot/module.h>

#include <concepts>
#include <exception>
#include <new>
#include <string>
#include <string_view>

namespace ingot::runtime {

inline void append(std::string& text, std::string_view piece) { text += piece; }
inline void append(std::string& text, std::integral auto number) { text += std::to_string(number); }

// Joins strings and integers. A formatting library would double the runtime's size.
std::string concat(const auto&... pieces) {
  std::string text;
  (append(text, pieces), ...);
  return text;
}

struct Failure {
  explicit Failure(ingot_status status, const auto&... pieces) : status(status), message(concat(pieces...)) {}

  ingot_status status;
  std::string message;
};

// Owns what an ingot_error points to.
class ErrorRecord {
 public:
  const ingot_error& error() const { return error_; }

  ingot_status record(ingot_status status, std::string_view message) noexcept;
  ingot_status record(const ingot_check& check, const int64_t* numbers, int64_t batch_index = -1) noexcept;

  // Runs `action`, and records whatever it throws.
  ingot_status guard(auto&& action) noexcept {
    try {
      action();
      return INGOT_OK;
    } catch (...) {
      return record_current_exception();
    }
  }

 private:
  ingot_status record_current_exception() noexcept;

  ingot_error error_{.struct_size = sizeof(ingot_error), .status = INGOT_OK, .message = "", .batch_index = -1};
  std::string message_, file_;
};

// Thrown when a module returns a failure, which is then already on record.
struct ModuleFailure {
  ingot_status status;
};

}  // namespace ingot::runtime
