#include <algorithm>
#include <ranges>

#include "ir/build.h"
#include "passes/passes.h"

namespace ingot {
namespace {

// The host's and the device's version of something.
template <class T>
struct Both {
  T host{}, device{};
  T& at(Place place) { return place == Place::Host ? host : device; }
};

class Placement {
 public:
  Placement(const Function& function, Target target) : function_(function), target_(target) {}

  Function run() {
    for (const Value node : nodes_) home_[node] = first_home(node);
    if (target_ == Target::Cuda) move_mixed_work_to_device();
    find_wanted_places();
    Function placed = rewrite(function_, [&](Graph& graph, Value old, const auto&) { return build(graph, old); });
    for (size_t i = 0; i < placed.outputs.size(); ++i) {
      const Output& output = function_.outputs[i];
      placed.graph->move_to(output.value->location);
      placed.outputs[i].value = fetch(output.value, physical(output.place));
    }
    for (size_t i = 0; i < placed.assertions.size(); ++i) {
      const Value holds = function_.assertions[i].holds;
      placed.assertions[i].holds = fetch(holds, place_to_check(holds));
    }
    return placed;
  }

 private:
  Place physical(Place place) const { return target_ == Target::Cpu && place == Place::Device ? Place::Host : place; }

  Place place_to_check(Value holds) const {
    while (holds.op() == Op::Transfer) holds = holds[0];
    return home_[holds] == Place::Host ? Place::Host : physical(Place::Device);
  }

  static bool is_algebra(Value node) {
    return node.op() == Op::Matmul || kind(node.op()) == OpKind::Routine || node.op() == Op::Region;
  }

  // Open stands for a tensor that is made from no data, and so is made wherever it is wanted. Work starts out on the
  // host if all of its data is there.
  Place first_home(Value node) const {
    if (node.op() == Op::Parameter) return physical(node.place());
    const auto has_operand_at = [&](Place place) {
      return std::ranges::any_of(node->operands, [&](Value operand) { return home_[operand] == place; });
    };
    if (!has_operand_at(Place::Host) && !has_operand_at(Place::Device)) {
      const bool is_scalar_op = kind(node.op()) == OpKind::Elementwise || node.op() == Op::Constant ||
                                node.op() == Op::SizeValue || node.op() == Op::Transfer;
      if (is_scalar_op && !has_operand_at(Place::Open)) return Place::Immediate;
      return is_algebra(node) ? physical(Place::Device) : Place::Open;
    }
    if (node.op() == Op::Transfer) return physical(node.place());
    return has_operand_at(Place::Device) || !is_streaming(node) ? physical(Place::Device) : Place::Host;
  }

  // A product, a routine, a region, or a broadcast that outgrows every parameter, does much work for each byte.
  bool is_streaming(Value node) const {
    const auto is_as_large = [&](const Parameter& p) { return degree(p.type.count()) >= degree(node.type().count()); };
    return !is_algebra(node) && (node.op() != Op::Broadcast || std::ranges::any_of(function_.parameters, is_as_large));
  }

  // Host work stays only if its consumers are on the host too, and its inputs still are.
  void move_mixed_work_to_device() {
    NodeMap<std::vector<Value>> users(*function_.graph);
    std::vector<Value> on_device;
    const auto move = [&](Value node) {
      if (home_[node] != Place::Host || node.op() == Op::Parameter || node.op() == Op::Transfer) return;
      home_[node] = Place::Device;
      on_device.push_back(node);
    };
    for (const Value node : nodes_) {
      for (const Value operand : node->operands) users[operand].push_back(node);
      if (home_[node] == Place::Device) on_device.push_back(node);
    }
    for (const Output& output : function_.outputs)
      if (output.place == Place::Device) move(output.value);
    while (!on_device.empty()) {
      const Value node = on_device.back();
      on_device.pop_back();
      std::ranges::for_each(node->operands, move);
      std::ranges::for_each(users[node], move);
    }
  }

  void find_wanted_places() {
    for (const Output& output : function_.outputs) wanted_[output.value].at(physical(output.place)) = true;
    for (const Value effect : function_.effects) wanted_[effect].at(home_[effect]) = true;
    for (const Assertion& assertion : function_.assertions)
      wanted_[assertion.holds].at(place_to_check(assertion.holds)) = true;
    for (const Value node : nodes_ | std::views::reverse) {
      if (home_[node] == Place::Immediate) continue;
      if (home_[node] != Place::Open && node.op() != Op::Transfer) {
        wanted_[node] = {};
        wanted_[node].at(home_[node]) = true;
      }
      for (const Value operand : node->operands) {
        wanted_[operand].host |= wanted_[node].host;
        wanted_[operand].device |= wanted_[node].device;
      }
    }
  }

  Value build(Graph& graph, Value old) {
    if (old.op() == Op::Transfer) return fetch(old, wanted_[old].host ? Place::Host : Place::Device);
    const auto build_at = [&](Place place) {
      std::vector<Value> operands;
      for (const Value operand : old->operands) operands.push_back(fetch(operand, place));
      return graph.add({old.op(), std::move(operands), old.type(), old.attributes(), place});
    };
    Both<Value>& built = built_[old];
    if (home_[old] == Place::Immediate) return built.host = built.device = build_at(Place::Immediate);
    for (const Place place : {Place::Host, Place::Device})
      if (wanted_[old].at(place)) built.at(place) = build_at(place);
    return built.device ? built.device : built.host;
  }

  // Looks through the user's transfers, which is how opposite ones cancel.
  Value fetch(Value old, Place place) {
    while (old.op() == Op::Transfer) old = old[0];
    Value& there = built_[old].at(place);
    if (!there) there = transfer(built_[old].at(home_[old]), place);
    return there;
  }

  const Function& function_;
  Target target_;
  std::vector<Value> nodes_ = live_nodes(function_);
  NodeMap<Place> home_{*function_.graph};
  NodeMap<Both<bool>> wanted_{*function_.graph};
  NodeMap<Both<Value>> built_{*function_.graph};
};

}  // namespace

void place(Program& program, const PassOptions& options) {
  program.function = Placement(program.function, options.target).run();
}

}  // namespace ingot
