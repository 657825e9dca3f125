// Source locations, and the two ways in which compilation stops: bad input and our own mistakes.
#pragma once

#include <fmt/base.h>

#include <exception>
#include <memory>
#include <string>
#include <vector>

namespace ingot {

// fmt::format, without the cost of its header.
std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments);

template <class... Arguments>
std::string text(fmt::format_string<Arguments...> pattern, Arguments&&... arguments) {
  return format_arguments(pattern.get(), fmt::make_format_args(arguments...));
}

template <class Range, class Spell>
std::string join(const Range& items, Spell spell, const char* separator = ", ") {
  std::string joined;
  bool first = true;
  for (const auto& item : items) {
    if (!first) joined += separator;
    joined += spell(item);
    first = false;
  }
  return joined;
}

template <class Range>
std::string join(const Range& items) {
  return join(items, [](const auto& item) { return text("{}", item); });
}

struct Source {
  std::string path;
  std::string text;
  bool is_library = false;  // embedded in the compiler, so never the place of a user's error

  // Without its line ending; empty past the end.
  std::string line(int number) const;
};

struct Location {
  std::shared_ptr<const Source> source;
  int line = 0;    // from 1
  int column = 0;  // from 1, in code points

  explicit operator bool() const { return source != nullptr; }
  bool operator==(const Location&) const = default;
};

// Who can put an error right. The values are the tool's exit statuses.
enum class Fault { Input = 1, Usage = 2, Machine = 3 };

class Error : public std::exception {
 public:
  template <class... Arguments>
  Error(Location at, fmt::format_string<Arguments...> pattern, Arguments&&... arguments)
      : location(std::move(at)), message(format_arguments(pattern.get(), fmt::make_format_args(arguments...))) {}

  // The elaborator locates these at the construct that it is working on.
  template <class... Arguments>
  explicit Error(fmt::format_string<Arguments...> pattern, Arguments&&... arguments)
      : message(format_arguments(pattern.get(), fmt::make_format_args(arguments...))) {}

  Error note(Location at, std::string remark) &&;
  Error hint(std::string advice) &&;
  Error blame(Fault culprit) &&;

  const char* what() const noexcept override { return message.c_str(); }

  // `file:line:column: error: message`, the source line, a caret, the notes and the hint.
  std::string render() const;

  struct Note {
    Location location;
    std::string message;
  };

  Location location;
  std::string message;
  std::vector<Note> notes;
  std::string advice;
  Fault fault = Fault::Input;
};

// One diagnostic in the form of Error::render, under another heading such as "warning".
std::string render_diagnostic(const Location& at, const char* severity, const std::string& message);

[[noreturn]] void report_bug(const std::string& message);

// A broken invariant of the compiler. Throws std::logic_error.
template <class... Arguments>
[[noreturn]] void bug(fmt::format_string<Arguments...> pattern, Arguments&&... arguments) {
  report_bug(format_arguments(pattern.get(), fmt::make_format_args(arguments...)));
}

}  // namespace ingot

// Lets `text` and `Error` take any of our types that has a `to_string`.
template <class T>
  requires requires(const T& value) { std::string(to_string(value)); }
struct fmt::formatter<T> : fmt::formatter<fmt::string_view> {
  auto format(const T& value, fmt::format_context& context) const {
    const std::string spelt(to_string(value));
    return fmt::format_to(context.out(), "{}", spelt);
  }
};
