#include "ir/print/distinct_names.h"

#include <algorithm>

#include "ir/print/words.h"
#include "ir/region.h"

namespace ingot::printing {
namespace {

// As the passes call what the user did not name: t, t_1 and so on.
bool is_anonymous(const std::string& name) {
  return name == "t" || (name.starts_with("t_") && name.find_first_not_of("0123456789", 2) == std::string::npos);
}

std::string stem_of(const std::string& name) { return is_anonymous(name) ? "t" : name; }

void reserve_sizes(const Function& function, Names& names) {
  for (const Parameter& parameter : function.parameters)
    for (const std::string& size : variables_in(parameter.type.shape)) names.reserve(size);
}

// Those that are `settled` keep their names.
void name_parameters(Function& function, const std::set<size_t>& settled, Names& all) {
  Names own;
  reserve_sizes(function, own);
  for (const size_t position : settled) own.reserve(function.parameters[position].name);
  for (size_t position = 0; position < function.parameters.size(); ++position) {
    std::string& name = function.parameters[position].name;
    if (!settled.contains(position)) name = own.fresh(stem_of(name));
    all.reserve(name);
  }
}

// What the user calls the carry that a buffer holds, or "t".
std::string carried_name(const Schedule& schedule, int buffer) {
  for (const Step& step : schedule.steps) {
    const auto* nested = std::get_if<RegionStep>(&step.work);
    if (nested == nullptr || !step.writes(buffer)) continue;
    const auto position = std::ranges::find(nested->buffers, buffer) - nested->buffers.begin();
    return stem_of(nested->region->body.function.parameters[position].name);
  }
  return "t";
}

void name_buffers(Program& program, Names& names);

void name_body(RegionStep& step, const std::vector<Buffer>& outside, Names& names) {
  step.region = std::make_shared<Region>(*step.region);
  Function& body = step.region->body.function;
  std::set<size_t> settled;
  for (size_t position = 0; position < step.buffers.size(); ++position) {
    Parameter& parameter = body.parameters[position];
    const std::optional<int> buffer = step.buffers[position];
    if (!buffer || (parameter.access == Access::InOut && !is_anonymous(parameter.name))) continue;
    parameter.name = outside[*buffer].name;
    settled.insert(position);
  }
  name_parameters(body, settled, names);
  name_buffers(step.region->body, names);
}

// In the order of the steps that write them.
void name_buffers(Program& program, Names& names) {
  Schedule& schedule = program.schedule.value();
  std::set<int> unnamed;
  for (int number = 0; number < std::ssize(schedule.buffers); ++number) {
    Buffer& buffer = schedule.buffers[number];
    if (buffer.storage == Buffer::Storage::Parameter)
      buffer.name = program.function.parameters[buffer.position].name;
    else if (buffer.storage == Buffer::Storage::Temporary && !buffer.donor)  // a donor's has a size named after it
      unnamed.insert(number);
    else
      buffer.name = names.fresh(buffer.name);
  }
  for (Step& step : schedule.steps) {
    for (const int number : step.writes()) {
      std::string& name = schedule.buffers[number].name;
      if (unnamed.erase(number) > 0) name = names.fresh(is_anonymous(name) ? carried_name(schedule, number) : name);
    }
    // A body that the passes have not reached has no buffers.
    if (auto* nested = std::get_if<RegionStep>(&step.work); nested != nullptr && nested->region->body.schedule)
      name_body(*nested, schedule.buffers, names);
  }
}

}  // namespace

Program with_distinct_names(Program program) {
  Names names;
  reserve_sizes(program.function, names);
  std::set<size_t> settled;
  std::set<std::string> seen;
  for (size_t position = 0; position < program.function.parameters.size(); ++position)
    if (seen.insert(program.function.parameters[position].name).second) settled.insert(position);
  name_parameters(program.function, settled, names);
  if (program.schedule) name_buffers(program, names);
  return program;
}

}  // namespace ingot::printing
