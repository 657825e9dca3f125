#include "compiler/cli/console.h"

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "ir/diagnostic.h"

namespace ingot::cli {

void write_output(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0) return;
  if (errno == EPIPE) return;
  throw Error("can't write to standard output: {}", std::generic_category().message(errno)).blame(Fault::Machine);
}

void write_diagnostic(std::string_view rendered) { std::fwrite(rendered.data(), 1, rendered.size(), stderr); }

void write_note(const std::string& message) { write_diagnostic(render_diagnostic({}, "note", message)); }

}  // namespace ingot::cli
