#include "codegen/scalar/writer.h"

#include <algorithm>

namespace ingot::scalar {

void Writer::attribute_to(const Location& at) {
  if (!name_file_ || !at || (at.source == origin_.source && at.line == origin_.line)) return;
  origin_ = at;
  directive_ = text("#line {} {}\n", at.line, quoted(name_file_(*at.source)));
}

void Writer::write(const std::string& line) {
  if (!line.empty() && !line.starts_with("//") && !line.starts_with('#')) text_ += directive_;
  if (!line.empty()) text_.append(2 * depth_, ' ');
  text_ += line + '\n';
}

void Writer::comment(std::string_view words) {
  for (size_t start = 0; start <= words.size();) {
    const size_t end = std::min(words.find('\n', start), words.size());
    std::string line(words.substr(start, end - start));
    std::ranges::replace_if(line, [](unsigned char c) { return c < ' ' || c == 0x7F; }, ' ');
    line.erase(line.find_last_not_of(' ') + 1);
    // A backslash at the end, or the trigraph for one, would continue the comment on the next line.
    if (line.ends_with('\\') || line.ends_with("?/")) line += " .";
    write(line.empty() ? "//" : "// " + line);
    start = end + 1;
  }
}

void Writer::list(const std::string& opening, const std::vector<std::string>& items, const std::string& closing) {
  constexpr size_t width = 116;
  std::string line = opening;
  for (size_t i = 0; i < items.size(); ++i) {
    if (i > 0) line += ',';
    if (2 * depth_ + line.size() + items[i].size() > width) {
      write(line);
      line = "    ";
    } else if (i > 0) {
      line += ' ';
    }
    line += items[i];
  }
  write(line + closing);
}

std::string quoted(std::string_view bytes) {
  std::string literal = "\"";
  for (const unsigned char c : bytes) {
    if (c == '"' || c == '\\' || c == '?')
      literal += {'\\', static_cast<char>(c)};
    else
      literal += c == '\n' ? "\\n" : c < ' ' || c >= 0x7F ? text("\\{:03o}", c) : std::string(1, static_cast<char>(c));
  }
  return literal + '"';
}

}  // namespace ingot::scalar
