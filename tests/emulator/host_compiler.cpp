#include "tests/emulator/host_compiler.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <vector>

namespace ingot::emulator {
namespace {

namespace fs = std::filesystem;

const fs::path header_folder = INGOT_EMULATOR_HEADERS;

// clang-format off
const std::vector<std::string> flags = {
    "-std=c++17", "-Og", "-pipe", "-w", "-fno-exceptions", "-fno-rtti", "-fno-asynchronous-unwind-tables",
    "-fno-strict-aliasing", "-fno-math-errno", "-ffp-contract=off",
    "-fsanitize=alignment,bounds", "-fno-sanitize-recover=all",  // cuda.h has the handlers
    "-shared", "-fPIC", "-fvisibility=hidden", "-nostdinc", "-nostdlib", "-s",
    "-include", header_folder / "cuda.h"};
// clang-format on

std::string setting(const char* variable, const char* otherwise) {
  const char* value = std::getenv(variable);
  return value && *value ? value : otherwise;
}

std::string read_file(const fs::path& path) {
  std::ostringstream contents;
  contents << std::ifstream(path, std::ios::binary).rdbuf();
  return contents.str();
}

struct KernelHeading {
  std::string name, max_threads = "1024";
};

// Reads `extern "C" __global__ void __launch_bounds__(N) name(` at the start of `text`; the bounds are optional.
bool read_heading(std::string_view text, KernelHeading& heading) {
  const auto skip = [&](std::string_view word) {
    if (!text.starts_with(word)) return false;
    text.remove_prefix(std::min(text.find_first_not_of(" \n", word.size()), text.size()));
    return true;
  };
  const auto take_until = [&](const char* ends) {
    const std::string taken(text.substr(0, text.find_first_of(ends)));
    skip(taken);
    return taken;
  };
  if (!skip("extern \"C\"") || !skip("__global__") || !skip("void")) return false;
  if (skip("__launch_bounds__(")) {
    heading.max_threads = take_until(",)");
    take_until(")");
    skip(")");
  }
  heading.name = take_until(" (");
  return true;
}

// Makes `extern __shared__ __align__(16) T name[];` a pointer to the launch's memory.
std::string adapt_line(std::string_view line) {
  constexpr std::string_view start = "extern __shared__ __align__(16) ", end = "[];";
  const size_t first = line.find(start), last = line.find(end, first);
  if (last == std::string_view::npos) return std::string(line);
  const std::string declared(line.substr(first + start.size(), last - first - start.size()));
  const size_t space = declared.rfind(' ');
  return std::string(line.substr(0, first)) + "auto* const" + declared.substr(space) + " = static_cast<" +
         declared.substr(0, space) + "*>(::ingot::emulator::machine.dynamic_shared);" +
         std::string(line.substr(last + end.size()));
}

// Gives each kernel its own shared memory, and exports it. Lines keep their numbers.
std::string adapt(std::string_view source) {
  std::string text = "#line 1 \"kernels.cu\"\n", exports;
  for (int line = 1; !source.empty(); ++line) {
    if (KernelHeading kernel; read_heading(source, kernel)) {
      text += "#undef __shared__\n#define __shared__ INGOT_SHARED_IN(" + kernel.name + ")\n";
      text += "#line " + std::to_string(line) + "\n";
      exports += "\nINGOT_EXPORT_KERNEL(" + kernel.name + ", " + kernel.max_threads + ")";
    }
    const size_t length = std::min(source.find('\n'), source.size() - 1) + 1;
    text += adapt_line(source.substr(0, length));
    source.remove_prefix(length);
  }
  return text + exports + "\n";
}

std::string cache_key(const std::vector<std::string>& command, std::string text) {
  for (const std::string& word : command) text += word;
  for (const fs::path& header : fs::directory_iterator(header_folder)) text += read_file(header);
  return std::to_string(std::hash<std::string>{}(text)) + "-" + std::to_string(text.size());
}

bool run(std::vector<std::string> command, const fs::path& log) {
  std::vector<char*> words;
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log.c_str(), O_WRONLY | O_CREAT, 0600);
  pid_t child = 0;
  const int error = posix_spawnp(&child, words[0], &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error) throw std::runtime_error("could not run " + command[0] + ": " + std::strerror(error));

  int status = -1;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  return status == 0;
}

}  // namespace

Compilation compile_for_host(const std::string& source) try {
  std::vector<std::string> command = flags;
  command.insert(command.begin(), setting("INGOT_EMULATOR_CXX", INGOT_EMULATOR_CXX));
  const std::string text = adapt(source);
  const fs::path cache = setting("INGOT_EMULATOR_CACHE", INGOT_EMULATOR_CACHE);
  const fs::path cached = cache / (cache_key(command, text) + ".so");
  if (fs::exists(cached)) return {read_file(cached)};

  // The work is done in a private folder, and published by a rename, so processes can share the cache.
  fs::create_directories(cache);
  std::string pattern = cache / "work-XXXXXX";
  if (!mkdtemp(pattern.data())) throw std::runtime_error("could not write to " + cache.string());
  const fs::path work = pattern, input = work / "kernels.cpp", output = work / "kernels.so", log = work / "log";
  std::ofstream(input) << text;
  command.insert(command.end(), {input, "-o", output, "-lm", "-lgcc"});
  if (run(command, log)) fs::rename(output, cached);
  const Compilation result{read_file(cached), read_file(log)};
  fs::remove_all(work);
  return result;
} catch (const std::exception& error) {
  return {.log = std::string("emulator: ") + error.what()};
}

}  // namespace ingot::emulator
