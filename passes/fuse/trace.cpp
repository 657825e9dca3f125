#include "passes/fuse/trace.h"

#include <algorithm>
#include <ranges>

#include "ir/index_map.h"
#include "passes/fuse/anchors.h"
#include "passes/fuse/pairs.h"
#include "passes/fuse/products.h"
#include "passes/fuse/routines.h"
#include "passes/fuse/tile_builder.h"

namespace ingot {
namespace {

// Puts the axes in the order in which a load that spans them all goes through memory.
void follow_memory(std::vector<TileAxis>& axes, const std::vector<Read>& reads) {
  for (const Read& read : reads) {
    const auto last_dimension = [&](const TileAxis& axis) {
      const auto found = std::ranges::find_if(read.index | std::views::reverse,
                                              [&](const Size& i) { return depends_on(i, axis.index); });
      return read.index.rend() - found;
    };
    if (std::ranges::any_of(axes, [&](const TileAxis& axis) { return last_dimension(axis) == 0; })) continue;
    std::ranges::stable_sort(axes, {}, last_dimension);
    return;
  }
}

Trace trace_call(const Task& task) {
  Trace trace{task};
  const Value node = task.node;
  for (const Value operand : node->operands) {
    if (operand.place() == Place::Immediate && node.op() != Op::Transfer) continue;
    switch (node.op()) {
      case Op::Matmul: trace.reads.push_back({analyse_operand(operand).base}); break;
      case Op::Call: trace.reads.push_back({dense_source(operand)}); break;
      case Op::Region: trace.reads.push_back({holder_of(operand)}); break;
      default: trace.reads.push_back({operand});
    }
  }
  return trace;
}

OpCount count_ops(const TileProgram& program) {
  const auto differs = [&](const Size& position) {
    return std::ranges::any_of(
        program.axes, [&](const TileAxis& axis) { return is_of_components(axis) && depends_on(position, axis.index); });
  };
  std::vector<bool> is_repeated;
  for (const TileOp& op : program.ops)
    is_repeated.push_back(differs(op.guard) || std::ranges::any_of(op.index, differs) ||
                          std::ranges::any_of(op.operands, [&](int operand) -> bool { return is_repeated[operand]; }));
  return {program.ops.size(), static_cast<size_t>(std::ranges::count(is_repeated, true))};
}

void note_work(Trace& trace, const TileProgram& program) {
  for (const TileOp& op : program.ops) {
    if (op.kind == TileOp::Kind::Load) trace.reads.push_back({op.node, op.index, !op.operands.empty()});
    if (op.kind == TileOp::Kind::Map) trace.cost += info(op.op).cost * (is_complex(op.dtype) ? 4 : 1);
  }
  trace.has_binds = program.has(TileOp::Kind::Bind);
  trace.ops = count_ops(program);
}

// Its axes are those of what it moves.
Trace trace_scatter(const Task& task, const NodeMap<bool>& is_anchor) {
  Trace trace{task, make_index(task.node[1].shape(), "i")};
  trace.axes = tile_over(trace.index).axes;
  TileBuilder builder(trace.axes, is_anchor, [](Value) { return 0; });
  builder.scatter(0, task.node, trace.index);
  note_work(trace, builder.program());
  trace.reads.push_back({task.node[0], Index(task.node.rank(), 0)});
  return trace;
}

// Its axes are those of its batch.
Trace trace_routine(const Task& task, const NodeMap<bool>& is_anchor) {
  Trace trace{task, make_index(task.node.shape(), "i")};
  for (const int axis : core_axes(task.node)) trace.index[axis] = 0;
  trace.axes = tile_over(trace.index).axes;
  if (task.node.op() == Op::Part) {
    trace.reads = {{task.node[0], trace.index}};
    return trace;
  }
  TileBuilder builder(trace.axes, is_anchor, [](Value) { return 0; });
  builder.define_tile(task.node, trace.index);
  note_work(trace, builder.program());
  return trace;
}

TileProgram trace_plain(Trace& trace, const NodeMap<bool>& is_anchor) {
  const Task& task = trace.task;
  trace.index = make_index(task.node.shape(), "i");
  const bool reduces = !task.copy_to && kind(task.node.op()) == OpKind::Reduction && needs_row(task.node);
  if (reduces) trace.reduced = make_index(reduced_shape(task.node), "j");
  trace.axes = tile_over(reduces ? operand_index(task.node, trace.index, trace.reduced) : trace.index).axes;
  const Index row = task.is_scan() ? Index{trace.index[task.node.attributes().axes[0]]} : trace.reduced;
  for (TileAxis& axis : trace.axes)
    if (std::ranges::count(row, axis.index) > 0) axis.role = TileAxis::Role::Row;

  TileBuilder builder(trace.axes, is_anchor, [](Value anchor) { return anchor.id(); });
  const int value =
      task.copy_to ? builder.read(task.node, trace.index) : builder.define(task.node, trace.index, trace.reduced);
  TileProgram& program = builder.program();
  program.store(task.node.id(), trace.index, value);
  note_work(trace, program);
  if (reduces) follow_memory(trace.axes, trace.reads);
  program.axes = trace.axes;
  return std::move(program);
}

}  // namespace

bool Task::is_call() const {
  const Op op = node.op() == Op::Part ? node[0].op() : node.op();
  return !copy_to && (op == Op::Matmul || op == Op::Transfer || op == Op::Call || op == Op::Region);
}

bool Task::is_scan() const { return !copy_to && node.op() == Op::Scan && needs_row(node); }

Trace trace_alone(const Task& task, const NodeMap<bool>& is_anchor) {
  if (task.is_call()) return trace_call(task);
  if (task.is_scatter()) return trace_scatter(task, is_anchor);
  if (task.needs_tiles()) return trace_routine(task, is_anchor);
  Trace trace{task};
  trace_plain(trace, is_anchor);
  return trace;
}

TileProgram program_alone(const Task& task, const NodeMap<bool>& is_anchor) {
  Trace trace{task};
  return trace_plain(trace, is_anchor);
}

}  // namespace ingot
