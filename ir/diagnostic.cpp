#include "ir/diagnostic.h"

#include <fmt/format.h>

#include <stdexcept>

namespace ingot {
namespace {

constexpr size_t widest_excerpt = 400;

bool starts_code_point(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) != 0x80; }

// Tabs are kept, so that the caret lines up however wide the terminal draws them.
std::string caret_under(const std::string& line, int column) {
  std::string margin;
  for (const char byte : line) {
    if (static_cast<int>(margin.size()) + 1 >= column) break;
    if (starts_code_point(byte)) margin += byte == '\t' ? '\t' : ' ';
  }
  return margin + '^';
}

}  // namespace

std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

std::string Source::line(int number) const {
  size_t start = 0;
  for (int skipped = 1; skipped < number; ++skipped) {
    start = text.find('\n', start);
    if (start == std::string::npos) return {};
    ++start;
  }
  return text.substr(start, text.find_first_of("\r\n", start) - start);
}

Error Error::note(Location at, std::string remark) && {
  notes.push_back({std::move(at), std::move(remark)});
  return std::move(*this);
}

Error Error::hint(std::string advice) && {
  this->advice = std::move(advice);
  return std::move(*this);
}

Error Error::blame(Fault culprit) && {
  fault = culprit;
  return std::move(*this);
}

std::string render_diagnostic(const Location& at, const char* severity, const std::string& message) {
  if (!at) return text("ingot: {}: {}\n", severity, message);
  std::string rendered = text("{}:{}:{}: {}: {}\n", at.source->path, at.line, at.column, severity, message);
  const std::string line = at.source->line(at.line);
  if (!line.empty() && line.size() <= widest_excerpt)
    rendered += text("  {}\n  {}\n", line, caret_under(line, at.column));
  return rendered;
}

std::string Error::render() const {
  std::string rendered = render_diagnostic(location, "error", message);
  for (const Note& note : notes) rendered += render_diagnostic(note.location, "note", note.message);
  if (!advice.empty()) rendered += text("hint: {}\n", advice);
  return rendered;
}

void report_bug(const std::string& message) { throw std::logic_error(message); }

}  // namespace ingot
