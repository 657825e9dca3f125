#include "ir/print/print.h"

#include "ir/print/distinct_names.h"
#include "ir/print/formats.h"
#include "ir/region.h"

namespace ingot {

std::string print(std::span<const Program> programs, Format format) {
  std::vector<Program> named(programs.begin(), programs.end());
  for (Program& program : named) program = printing::with_distinct_names(std::move(program));
  switch (format) {
    case Format::List:
      if (programs.empty() || !programs[0].schedule) return printing::print_graph_file(programs);
      return join(named, printing::print_step_list, "\n");
    case Format::Tree: return join(named, printing::print_tree, "\n");
    case Format::Dot: return printing::print_dot(named);
    case Format::Json: return printing::print_json(programs);
  }
  bug("there is no format {}", static_cast<int>(format));
}

std::string print(std::span<const Snapshot> snapshots, Format format) {
  if (format == Format::Json) return printing::print_json(snapshots);
  const auto section = [&](const Snapshot& snapshot) {
    const char* comment = format == Format::Dot ? "//" : "#";
    return text("{} After {}\n{}", comment, snapshot.pass, print(snapshot.programs, format));
  };
  return join(snapshots, section, "\n");
}

std::string_view kind_of(const Step& step) {
  const auto* call = std::get_if<CallStep>(&step.work);
  // The kernels that sort are the runtime's own.
  if (std::holds_alternative<ProductStep>(step.work) ||
      (call != nullptr && call->call.attributes().routine != Routine::Argsort))
    return "library";
  if (const auto* nested = std::get_if<RegionStep>(&step.work)) return nested->region->is_branch ? "branch" : "loop";
  if (std::holds_alternative<TransferStep>(step.work)) return "transfer";
  return step.place == Place::Device ? "kernel" : "host";
}

}  // namespace ingot
