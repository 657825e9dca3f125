#include "compiler/cli/commands.h"
#include "compiler/cli/console.h"
#include "compiler/cli/context.h"

namespace ingot::cli {
namespace {

std::string describe_gpus() {
  std::string lines;
  for (int index = 0; const auto gpu = find_gpu(index); ++index)
    lines += text("GPU {}: {}, sm_{}, {} multiprocessors, {} MiB\n", index, gpu->name, gpu->architecture,
                  gpu->multiprocessors, gpu->memory_bytes >> 20);
  return lines.empty() ? text("No GPU: {}\n", last_failure()) : lines;
}

std::string describe_libraries() {
  std::string lines;
  ingot_library_info library{.struct_size = sizeof(ingot_library_info)};
  for (int index = 0; ingot_describe_library(index, &library) == INGOT_OK; ++index)
    lines += library.found != 0 ? text("{}: {} ({})\n", library.name, library.version, library.path)
                                : text("{}: not found\n", library.name);
  return lines;
}

}  // namespace

void info_command(const Invocation& /*invocation*/) {
  std::string report = text("ingot {}\n", ingot_version());
  report += describe_gpus();
  report += describe_libraries();
  for (const auto& [name, version] : codegen::backend_versions()) report += text("{}: {}\n", name, version);
  write_output(report);
}

}  // namespace ingot::cli
