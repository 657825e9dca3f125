#include "compiler/cli/console.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <system_error>
#include <utility>

namespace ingot::cli {
namespace {

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool is_terminal(int descriptor) { return isatty(descriptor) != 0 && environment("TERM") != "dumb"; }

Palette palette_for(int descriptor) { return {is_terminal(descriptor) && environment("NO_COLOR").empty()}; }

void put_error(std::string_view words) { std::fwrite(words.data(), 1, words.size(), stderr); }

// The last line of the terminal, which anything else that is written displaces.
struct StatusLine {
  std::mutex mutex;
  bool is_shown = false;

  void erase() {
    if (std::exchange(is_shown, false)) put_error("\r\x1b[K");
  }
};

StatusLine status_line;

// A line of what render_diagnostic or Error::render gives.
std::string coloured(std::string_view line, const Palette& paint) {
  if (line.starts_with("  "))
    return line.substr(std::min(line.find_first_not_of(" \t"), line.size())) == "^" ? paint(Ink::Green, line)
                                                                                    : std::string(line);
  constexpr auto headings = std::to_array<std::pair<std::string_view, Ink>>({{"internal error:", Ink::Red},
                                                                             {"error:", Ink::Red},
                                                                             {"warning:", Ink::Magenta},
                                                                             {"note:", Ink::Cyan},
                                                                             {"hint:", Ink::Green}});
  const auto [heading, ink] = std::ranges::min(headings, {}, [&](const auto& one) { return line.find(one.first); });
  const size_t start = line.find(heading);
  if (start == std::string_view::npos) return std::string(line);
  return paint(Ink::Bold, line.substr(0, start)) + paint(ink, heading) +
         std::string(line.substr(start + heading.size()));
}

void show_progress(const std::stop_token& stop, const std::string& activity) {
  std::condition_variable_any alarm;
  std::unique_lock lock(status_line.mutex);
  for (int seconds = 1; !alarm.wait_for(lock, stop, std::chrono::seconds(1), [&] { return stop.stop_requested(); });
       ++seconds) {
    status_line.erase();
    // A line that wrapped could not be erased.
    put_error(text("ingot: {:.56} ({} s)", activity, seconds));
    status_line.is_shown = true;
  }
  status_line.erase();
}

}  // namespace

void write_output(std::string_view text) {
  const std::scoped_lock lock(status_line.mutex);
  status_line.erase();
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0) return;
  if (errno == EPIPE) return;
  throw Error("can't write to standard output: {}", std::generic_category().message(errno)).blame(Fault::Machine);
}

void write_diagnostic(std::string_view rendered) {
  const std::scoped_lock lock(status_line.mutex);
  status_line.erase();
  const Palette paint = palette_for(STDERR_FILENO);
  for (size_t end = 0; paint.is_coloured && (end = rendered.find('\n')) != std::string_view::npos;) {
    put_error(coloured(rendered.substr(0, end), paint) + '\n');
    rendered.remove_prefix(end + 1);
  }
  put_error(rendered);
}

void write_note(const std::string& message) { write_diagnostic(render_diagnostic({}, "note", message)); }

Palette output_palette() { return palette_for(STDOUT_FILENO); }

Progress::Progress(std::string activity) {
  if (is_terminal(STDERR_FILENO)) ticker_ = std::jthread(show_progress, std::move(activity));
}

}  // namespace ingot::cli
