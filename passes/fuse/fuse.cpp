// Assembles the schedule from fusion's decisions.
#include <algorithm>
#include <map>
#include <ranges>

#include "ir/build.h"
#include "ir/index_map.h"
#include "ir/region.h"
#include "ir/strips.h"
#include "passes/fuse/anchors.h"
#include "passes/fuse/batches.h"
#include "passes/fuse/calls.h"
#include "passes/fuse/groups.h"
#include "passes/fuse/margins.h"
#include "passes/fuse/naming.h"
#include "passes/fuse/products.h"
#include "passes/fuse/roots.h"
#include "passes/fuse/routines.h"
#include "passes/fuse/stages.h"
#include "passes/fuse/strips.h"
#include "passes/fuse/tile_builder.h"
#include "passes/fuse/turns.h"
#include "passes/fuse/writes.h"
#include "passes/passes.h"

namespace ingot {
namespace {

using Storage = Buffer::Storage;

class Scheduler {
 public:
  Scheduler(const Function& function, const PassOptions& options)
      : function_(function), options_(options), cost_(function), is_anchor_(choose_anchors(function, cost_, options)) {}

  Schedule run() {
    declare_parameters();
    std::vector<Task> tasks;
    for (const Value node : live_nodes(function_)) {
      if (node.op() == Op::Parameter && is_anchor_[node])
        buffers_[node] = parameter_buffers_.at(node.attributes().parameter);
      if (node.op() == Op::Array)
        buffers_[node] = add_buffer(
            {"constant", node.dtype(), node.shape(), node.place(), Storage::Constant, 0, node.attributes().array},
            node);
      if (is_anchor_[node] && node.op() != Op::Parameter && node.op() != Op::Array) tasks.push_back({node});
    }
    std::vector<TileProgram> updates;  // of `inout` parameters
    for (int position = 0; position < std::ssize(function_.outputs); ++position) {
      for (const auto& [value, index] : writes_of(function_.outputs[position])) {
        const int buffer = declare_output(position, value, tasks);
        const std::optional<int> parameter = function_.outputs[position].parameter;
        if (!parameter) continue;
        updates.push_back(copy_program(buffer, make_index(value.shape(), "i"), parameter_buffers_.at(*parameter),
                                       value.shape(), value.dtype()));
        updates.back().stores[0].index = index;
      }
    }

    for (int position = 0; position < std::ssize(function_.assertions); ++position) {
      const Value holds = function_.assertions[position].holds;
      const Place place = holds.place() == Place::Immediate ? physical(Place::Device) : holds.place();
      tasks.push_back(
          {holds, add_buffer({"holds", DType::Bool, holds.shape(), place, Storage::Assertion, position}), true});
    }

    const std::vector<Group> groups = form_groups(function_, tasks, is_anchor_, options_);
    // An anchor has no reader where the elements asked of it turn out to be none, or to be overwritten.
    const auto is_needed = [&](const Group& group) {
      return std::ranges::any_of(group.members, [&](const Group::Member& member) { return is_stored(member.task); });
    };
    for (const Group& group : groups | std::views::reverse | std::views::filter(is_needed)) {
      const Task& first = group.members[0].task;
      if (first.is_call() && first.node.op() == Op::Call) declare_call(first.node);
      if (first.is_call() && first.node.op() == Op::Region) declare_carries(first.node);
      // A scatter may be needed only for the tests of its indices.
      if (first.is_scatter()) buffers_[first.node[0]] = buffer_for(first.node);
      for (const Value input : group.inputs) buffer_for(input);
    }
    for (const Group& group : groups | std::views::filter(is_needed)) add_step(group);
    for (TileProgram& update : updates)
      add_kernel_step(std::move(update), {}, "the parameter cannot be updated in place");
    return std::move(schedule_);
  }

 private:
  Place physical(Place place) const { return options_.target == Target::Cpu ? Place::Host : place; }

  bool is_stored(const Task& task) const {
    return task.copy_to || buffers_.contains(task.node) || task.node.op() == Op::Region;
  }

  int add_buffer(Buffer buffer, Value holds = {}) {
    const std::string stem = holds && !holds->name.empty() ? holds->name : buffer.name;
    for (buffer.name = stem; !names_.insert(buffer.name).second;)
      buffer.name = text("{}_{}", stem, ++name_counts_[stem]);
    schedule_.buffers.push_back(std::move(buffer));
    return static_cast<int>(schedule_.buffers.size()) - 1;
  }

  int buffer_for(Value node) {
    if (buffers_.contains(node)) return buffers_.at(node);
    return buffers_[node] = add_buffer({"t", node.dtype(), node.shape(), node.place()},
                                       node.op() == Op::Transfer && node->name.empty() ? node[0] : node);
  }

  // A library writes all of its results, whether or not they are wanted.
  void declare_call(Value call) {
    for (int number = 0; number <= std::ssize(call.attributes().parts); ++number) buffer_for(part(call, number));
    if (works_in_place(call.attributes().routine)) buffers_[call[0]] = buffers_.at(call);
    if (call[0].op() != Op::Copy) return;
    const Value original = call[0][0];
    Buffer& copy = schedule_.buffers[buffer_for(call[0])];
    if (original.op() == Op::Parameter && uses_[original] == 1 && copy.storage == Storage::Temporary &&
        function_.parameters[original.attributes().parameter].access == Access::Donated)
      copy.donor = buffers_.at(original);
  }

  void declare_carries(Value region) {
    const std::vector<Output>& outputs = region_of(region).body.function.outputs;
    for (int i = 0; i < std::ssize(outputs); ++i)
      buffers_[region[*outputs[i].parameter]] = buffer_for(part(region, i + 1));
  }

  void declare_parameters() {
    for (int position = 0; position < std::ssize(function_.parameters); ++position) {
      const Parameter& parameter = function_.parameters[position];
      if (parameter.is_scalar()) continue;
      parameter_buffers_[position] = add_buffer({parameter.name, parameter.type.dtype, parameter.type.shape,
                                                 physical(parameter.place), Storage::Parameter, position});
    }
  }

  // An anchor is stored straight into the first output that it is. An `inout` parameter's new value goes to a
  // temporary, since its old one may still be needed.
  int declare_output(int position, Value written, std::vector<Task>& tasks) {
    const Output& output = function_.outputs[position];
    const Value source = output.parameter ? written : holder_of(written);
    const bool is_stored_here = is_anchor_[source] && !buffers_.contains(source);
    const Value value = is_stored_here ? source : written;
    Buffer buffer{text("out{}", position), value.dtype(),   value.shape(),
                  physical(output.place),  Storage::Result, position};
    if (output.parameter) {
      buffer.name = "new_" + function_.parameters[*output.parameter].name;
      buffer.storage = Storage::Temporary;
    }
    const int number = add_buffer(std::move(buffer));
    if (is_stored_here)
      buffers_[source] = number;
    else
      tasks.push_back({value, number});
    return number;
  }

  void add_step(const Group& group) {
    const Task& first = group.members[0].task;
    const Value node = first.node;
    if (!first.is_call()) return add_kernel(group);
    if (node.op() == Op::Call) return add_call(node);
    if (node.op() == Op::Region) return add_region_step(node);
    if (node.op() == Op::Matmul) return add_product(node);
    const TransferStep transfer{buffers_.at(node[0]), buffers_.at(node)};
    schedule_.steps.push_back({node.place() == Place::Device ? "upload" : "download", node.place(), transfer, {node}});
  }

  void add_region_step(Value node) {
    RegionStep step{node, std::make_shared<Region>(region_of(node))};
    for (const Value operand : node->operands)
      step.buffers.push_back(operand.place() == Place::Immediate ? std::nullopt
                                                                 : std::optional(buffers_.at(holder_of(operand))));
    schedule_.steps.push_back({step.region->body.function.name, node.place(), step, {node}});
  }

  void add_call(Value call) {
    CallStep step{call};
    for (const Value operand : call->operands) step.operands.push_back(buffers_.at(dense_source(operand)));
    for (int number = 0; number <= std::ssize(call.attributes().parts); ++number)
      step.results.push_back(buffers_.at(part(call, number)));
    schedule_.steps.push_back({call_name(call), call.place(), step, {call}});
  }

  void add_product(Value product) {
    std::set<Value> nodes{product};
    const auto view_of = [&](Value operand) {
      ProductOperand analysed = analyse_operand(operand);
      analysed.view.buffer = buffers_.at(analysed.base);
      nodes.insert(analysed.between.begin(), analysed.between.end());
      return analysed.view;
    };
    const ProductStep step{view_of(product[0]), view_of(product[1]), buffers_.at(product),
                           product->operands.size() > 2 ? product[2] : Value()};
    schedule_.steps.push_back({routine_name(product), product.place(), step, {nodes.begin(), nodes.end()}});
  }

  void add_kernel(const Group& group) {
    TileBuilder builder(group.axes, is_anchor_, [&](Value anchor) { return buffers_.at(anchor); });
    for (const auto& [task, index, reduced] : group.members) {
      const auto buffer = [&] { return task.copy_to ? *task.copy_to : buffers_.at(task.node); };
      if (task.is_scatter()) {
        builder.scatter(buffer(), task.node, index);
        continue;
      }
      if (group.has_tiles) {
        if (!task.copy_to) builder.define_tile(task.node, index);
        if (is_stored(task)) builder.store_tile(buffer(), task.node, index);
        continue;
      }
      const int value = task.copy_to ? builder.read(task.node, index) : builder.define(task.node, index, reduced);
      if (is_stored(task)) builder.program().store(buffer(), index, value);
    }
    TileProgram program = with_strips_unrolled(builder.program());
    if (options_.optimize && !group.has_tiles)
      choose_strips(program, cost_, schedule_.buffers[program.stores[0].buffer].place);
    add_kernel_step(std::move(program), builder.nodes(), group.reason);
  }

  void add_kernel_step(TileProgram program, std::vector<Value> nodes, std::string reason) {
    const Place place = schedule_.buffers[program.stores[0].buffer].place;
    std::string name = text("{}_{}_{}", function_.name, schedule_.steps.size(), summary_of(program));
    schedule_.steps.push_back(
        {std::move(name), place, KernelStep{std::move(program)}, std::move(nodes), std::move(reason)});
  }

  const Function& function_;
  const PassOptions& options_;
  CostModel cost_;
  NodeMap<bool> is_anchor_;
  NodeMap<int> uses_ = count_uses(function_);
  Schedule schedule_;
  std::map<Value, int> buffers_;
  std::map<int, int> parameter_buffers_;
  std::set<std::string> names_;
  std::map<std::string, int> name_counts_;
};

}  // namespace

void fuse(Program& program, const PassOptions& options) {
  if (options.optimize) program.function = reduce_in_stages(fold_batches(use_reciprocal_roots(program.function)));
  program.function = prepare_products(skip_margins(prepare_routines(program.function, options)), options);
  if (options.optimize) program.function = turn_factors(program.function);
  program.schedule = Scheduler(program.function, options).run();
}

}  // namespace ingot
