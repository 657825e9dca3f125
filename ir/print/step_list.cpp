// The list format from fusion on: the buffers, then a step a line.
#include <array>

#include "ir/print/formats.h"
#include "ir/print/step_text.h"
#include "ir/region.h"

namespace ingot::printing {
namespace {

std::string declaration(const Buffer& buffer, const Schedule& schedule) {
  constexpr std::array storages{"parameter", "result", "constant", "temporary", "assertion"};
  const bool is_shown = buffer.offset != 0 && schedule.workspace(buffer.place).blocks.empty();
  const std::string offset = is_shown ? text(" at byte {}", buffer.offset) : "";
  const std::string sharing = buffer.donor  ? ", or in place of the donated parameter"
                              : buffer.twin ? ", by turns with " + schedule.buffers[*buffer.twin].name
                                            : "";
  return text("{} {}: {}{}{}", storages.at(static_cast<size_t>(buffer.storage)), buffer.name, type_and_place(buffer),
              offset, sharing);
}

}  // namespace

std::string print_step_list(const Program& program) {
  const Schedule& schedule = program.schedule.value();
  const StepText words(program);
  std::string list = text("def {}:\n", signature(program.function));
  for (const Buffer& buffer : schedule.buffers) list += text("    {}\n", declaration(buffer, schedule));
  for (const auto& [name, place] : {std::pair("device", Place::Device), std::pair("host", Place::Host)})
    if (const Size& bytes = schedule.workspace(place).most_alive; bytes != 0)
      list += text("    {} workspace: {} bytes\n", name, bytes);
  list += '\n';
  for (const std::string& scalar : words.scalars()) list += text("    {}\n", scalar);
  for (const Step& step : schedule.steps) {
    if (!step.reason.empty()) list += text("    # {}{}\n", step.nodes.empty() ? "" : "not fused: ", step.reason);
    const std::string written = join(step.writes(), [&](int buffer) { return schedule.buffers[buffer].name; });
    list += text("    {} = {}  # {}, {}\n", written, words.call(step), kind_of(step), words.lines(step));
    if (const auto* kernel = std::get_if<KernelStep>(&step.work)) list += words.listing(*kernel, "        ");
    if (const auto* nested = std::get_if<RegionStep>(&step.work))
      list += indented(print_step_list(nested->region->body), "        ");
  }
  return list;
}

}  // namespace ingot::printing
