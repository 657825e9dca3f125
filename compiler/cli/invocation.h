// What the command line asks for.
#pragma once

#include "compiler/driver.h"
#include "ir/print/print.h"

namespace ingot::cli {

// NAME=VALUE
struct Assignment {
  std::string name;
  std::string value;
};

struct Invocation {
  void (*command)(const Invocation&) = nullptr;
  std::string file;
  std::vector<Assignment> assignments;

  FrontendOptions frontend;
  std::optional<Target> target;    // none is `auto`
  std::vector<int> architectures;  // ascending; empty unless given
  int device = 0;
  std::optional<std::string> processor;
  bool fast_math = false;
  bool tf32 = false;
  bool has_line_info = false;
  bool optimize = true;
  bool checks_nan = false;

  std::optional<std::string> input;
  std::optional<std::string> output;
  std::optional<std::string> module_name;
  std::optional<std::string> depfile;
  bool random = false;
  std::optional<std::string> after;
  Format format = Format::List;
  int repeats = 20;

  // With `auto` meaning CUDA.
  CompileOptions compile_options() const;
};

// Nothing, if it only asked for help or the version, which has then been written.
std::optional<Invocation> parse_command_line(int argc, char** argv);

template <class... Arguments>
Error usage_error(fmt::format_string<Arguments...> pattern, Arguments&&... arguments) {
  return Error(pattern, std::forward<Arguments>(arguments)...).blame(Fault::Usage);
}

}  // namespace ingot::cli
