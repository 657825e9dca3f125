#include <algorithm>

#include "compiler/cli/call.h"
#include "compiler/cli/commands.h"
#include "compiler/cli/console.h"
#include "compiler/files/array_text.h"
#include "compiler/files/npy.h"
#include "compiler/files/npz.h"

namespace ingot::cli {
namespace {

// Before any work is done.
void check_outputs_fit(const Function& entry, const std::string& path) {
  const int results = entry.result_count();
  const auto count = results + std::ranges::count(entry.parameters, Access::InOut, &Parameter::access);
  if (path.ends_with(".npy") && count != 1)
    throw usage_error("an .npy file holds one array, but {} gives {}", entry.name, count).hint("write to an .npz file");
  for (const Parameter& parameter : entry.parameters)
    for (int i = 0; i < results && parameter.access == Access::InOut; ++i)
      if (parameter.name == text("out{}", i))
        throw Error(parameter.location, "{} and result {} would have the same name in {}", parameter.name, i, path);
}

void show(const std::vector<std::pair<std::string, Array>>& outputs) {
  for (const auto& [name, array] : outputs) {
    const std::string elements = format_array(array);
    const char* gap = elements.find('\n') == std::string::npos ? " " : "\n";
    write_output(outputs.size() == 1 ? elements + "\n" : text("{}:{}{}\n", name, gap, elements));
  }
}

}  // namespace

void run_command(const Invocation& invocation) {
  const Module module = read_module(invocation);
  const std::optional<std::string>& path = invocation.output;
  if (path) check_outputs_fit(module.entries.at(0), *path);
  const auto outputs = Call(module, invocation).run();
  if (!path)
    show(outputs);
  else if (path->ends_with(".npy"))
    write_npy(*path, outputs[0].second);
  else
    write_npz(*path, outputs);
}

}  // namespace ingot::cli
