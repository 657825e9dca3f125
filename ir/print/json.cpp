// The format for tools. The keys of a schedule are stable.
#include <nlohmann/json.hpp>

#include "ir/print/formats.h"
#include "ir/print/words.h"
#include "ir/region.h"

namespace ingot::printing {
namespace {

using Json = nlohmann::ordered_json;

Json steps_of(const Schedule& schedule, const Function& function) {
  Json steps = Json::array();
  for (const Step& step : schedule.steps) {
    steps.push_back({{"kind", kind_of(step)}, {"name", step.name}, {"lines", step.lines(function)}});
    if (const auto* nested = std::get_if<RegionStep>(&step.work))
      steps.back()["steps"] = steps_of(nested->region->body.schedule.value(), function);
  }
  return steps;
}

Json graph_of(const Function& function);

Json node_of(Value node, const Function& function) {
  std::vector<int> operands;
  for (const Value operand : node->operands) operands.push_back(operand.id());
  Json fields{{"id", node.id()},
              {"op", to_string(node.op())},
              {"text", describe(node, function)},
              {"name", node->name},
              {"operands", operands},
              {"type", to_string(node.type())},
              {"place", to_string(node.place())},
              {"line", node->location.line}};
  if (node.op() == Op::Region) fields["body"] = graph_of(region_of(node).body.function);
  return fields;
}

Json graph_of(const Function& function) {
  Json graph{{"name", function.name}, {"nodes", Json::array()}, {"outputs", Json::array()}};
  for (const Value node : live_nodes(function)) graph["nodes"].push_back(node_of(node, function));
  for (const Output& output : function.outputs) graph["outputs"].push_back(output.value.id());
  return graph;
}

Json functions_of(std::span<const Program> programs) {
  Json functions = Json::array();
  for (const auto& [function, schedule] : programs)
    functions.push_back(schedule ? Json{{"name", function.name}, {"steps", steps_of(*schedule, function)}}
                                 : graph_of(function));
  return functions;
}

std::string dump(const Json& document) { return document.dump(2, ' ', false, Json::error_handler_t::replace) + "\n"; }

}  // namespace

std::string print_json(std::span<const Program> programs) { return dump({{"functions", functions_of(programs)}}); }

std::string print_json(std::span<const Snapshot> snapshots) {
  Json passes = Json::array();
  for (const auto& [pass, programs] : snapshots)
    passes.push_back({{"after", pass}, {"functions", functions_of(programs)}});
  return dump({{"passes", passes}});
}

}  // namespace ingot::printing
