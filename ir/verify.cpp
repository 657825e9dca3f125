#include "ir/verify.h"

#include <algorithm>
#include <set>
#include <utility>

#include "ir/index_map.h"
#include "ir/region.h"

namespace ingot {
namespace {

class Verifier {
 public:
  Verifier(const Program& program, Stage stage, std::string_view pass)
      : program_(program), stage_(stage), pass_(pass) {}

  void run() {
    const Function& function = program_.function;
    for (const Value node : live_nodes(function)) {
      subject_ = text("node {} ({}, line {})", node.id(), node.op(), node->location.line);
      check_shapes(node);
      if (stage_ >= Stage::Typed) check_dtypes(node);
      if (stage_ >= Stage::Placed) check_places(node);
    }
    subject_ = "the signature";
    for (const Output& output : function.outputs) {
      require(output.value->graph == function.graph.get(), "has an output from another graph");
      if (!output.parameter) continue;
      const Type& declared = function.parameters[*output.parameter].type;
      require(output.value.dtype() == declared.dtype && output.value.shape() == declared.shape,
              "changes a parameter's type");
    }
    for (const Check& check : function.checks) {
      require(check.condition.dtype() == DType::Bool && check.condition.rank() == 0, "has a check that is no bool");
      require(stage_ < Stage::Placed || check.condition.place() == Place::Immediate, "has a check that needs data");
    }
    for (const Assertion& assertion : function.assertions)
      require(assertion.holds.dtype() == DType::Bool, "has an assertion that is no bool");
    require(program_.schedule.has_value() == (stage_ >= Stage::Scheduled), "has a schedule at the wrong time");
    if (stage_ >= Stage::Scheduled) check_steps(*program_.schedule);
    if (stage_ >= Stage::Planned) check_workspace(*program_.schedule);
  }

 private:
  void require(bool holds, std::string_view complaint) const {
    if (!holds) bug("after {}, {} of '{}' {}", pass_, subject_, program_.function.name, complaint);
  }

  void check_shapes(Value node) const {
    const int operand_count = static_cast<int>(node->operands.size());
    require(operand_count == info(node.op()).arity || (node.op() == Op::Matmul && operand_count == 3) ||
                (info(node.op()).arity == 0 && kind(node.op()) != OpKind::Leaf),
            "has the wrong arity");
    for (const Value operand : node->operands)
      require(operand->graph == node->graph && operand.id() < node.id(), "has a foreign operand");
    require(node.type().origin != Origin::Weak || node.rank() == 0, "is a Python number with axes");
    require(shape_follows(node), "has a shape that does not follow from its operands");
  }

  static bool shape_follows(Value node) {
    const Shape& shape = node.shape();
    const Attributes& attributes = node.attributes();
    switch (node.op()) {
      case Op::Broadcast:
        return node[0].rank() <= node.rank() &&
               std::equal(node[0].shape().rbegin(), node[0].shape().rend(), shape.rbegin(),
                          [](const Size& from, const Size& to) { return from == 1 || from == to; });
      case Op::Transpose:
        return std::ranges::equal(attributes.axes, shape, {}, [&](int axis) { return node[0].shape().at(axis); });
      case Op::Reshape: return true;  // the counts may agree only by a check at the call
      case Op::Shear: return node[0].rank() == node.rank() && attributes.axes.at(0) + 1 < node.rank();
      case Op::Roll: return node[0].shape() == shape && attributes.axes.at(0) < node.rank();
      case Op::Extend:
        return node[0].rank() == node.rank() && attributes.axes.at(0) < node.rank() &&
               with_size(node[0].shape(), attributes.axes[0], shape[attributes.axes[0]]) == shape;
      case Op::Slice:
      case Op::Update:
        return node->operands.back().rank() == node.rank() && attributes.starts.size() == shape.size() &&
               attributes.steps.size() == shape.size();
      case Op::Reduce:
      case Op::ArgReduce: return operand_index(node, shape, reduced_shape(node)) == node[0].shape();
      case Op::Part: return node.type() == node[0].attributes().parts.at(attributes.parameter - 1);
      case Op::Rfft:
      case Op::Irfft: {
        const auto [signal, spectrum] = node.op() == Op::Rfft ? std::pair(node[0], node) : std::pair(node, node[0]);
        Shape halved = signal.shape();
        halved[attributes.axes.back()] = floor_divide(halved[attributes.axes.back()], 2) + 1;
        return halved == spectrum.shape();
      }
      case Op::LuSolve:
      case Op::Substitute: {
        Shape square = shape;
        square.back() = shape[shape.size() - 2];
        return node[0].shape() == square && node->operands.back().shape() == shape;
      }
      case Op::Gather:
      case Op::Scatter:
        return can_index(node[1].shape(), indexed_shape(node), attributes.axes[0]) &&
               (node.op() == Op::Gather ? node : node[2]).shape() == node[1].shape();
      case Op::Search: return node[0].rank() == 1 && node[1].shape() == shape;
      case Op::Qr:
      case Op::Eigh:
      case Op::Svd: return node[0].rank() >= 2;
      case Op::Region:
        return std::ranges::equal(node->operands, region_of(node).body.function.parameters,
                                  [](Value given, const Parameter& taken) {
                                    return given.shape() == taken.type.shape && given.dtype() == taken.type.dtype;
                                  });
      case Op::Jvp:
      case Op::Vjp:
      case Op::Call: return true;
      case Op::SmallMatmul:
      case Op::Matmul: {
        if (node.rank() < 2) return false;
        Shape left = shape;
        Shape right = shape;
        left.back() = right[right.size() - 2] = node[0].shape().back();
        return node[0].shape() == left && node[1].shape() == right;
      }
      default: return std::ranges::all_of(node->operands, [&](Value x) { return x.rank() == 0 || x.shape() == shape; });
    }
  }

  void check_dtypes(Value node) const {
    require(node.type().origin == Origin::Data, "is still weak");
    if (node->operands.empty() || node.op() == Op::Cast || kind(node.op()) >= OpKind::Routine) return;
    if (node.op() == Op::Search) return require(node[0].dtype() == node[1].dtype(), "compares different types");
    auto operands = std::span(node->operands);
    if (node.op() == Op::Matmul) operands = operands.first(2);
    if (node.op() == Op::Gather || node.op() == Op::Scatter) {
      require(node[1].dtype() == DType::I64, "has an index that is no i64");
      operands = operands.first(1);
    }
    if (node.op() == Op::Where) {
      require(node[0].dtype() == DType::Bool, "has a condition that is no bool");
      operands = operands.subspan(1);
    }
    const DType working = operands[0].dtype();
    for (const Value operand : operands) require(operand.dtype() == working, "has operands of different types");
    const bool keeps_type = info(node.op()).type_rule.result == TypeRule::Result::Given;
    require(node.dtype() == (keeps_type ? working : result_dtype(node.op(), working)), "has the wrong element type");
  }

  void check_places(Value node) const {
    require(node.place() != Place::Open, "has no place");
    require(node.place() != Place::Immediate || node.rank() == 0, "is immediate but has axes");
    for (const Value operand : node->operands) {
      if (node.op() == Op::Transfer)
        require(operand.place() != node.place() && operand.op() != Op::Transfer, "is a needless transfer");
      else
        require(operand.place() == node.place() || operand.place() == Place::Immediate, "reads from another place");
    }
  }

  // The loop counts as reading it all the same, since what no trip stores is kept.
  static bool is_only_filled_by_loop(int buffer, const Step& step) {
    const auto* nested = std::get_if<RegionStep>(&step.work);
    if (nested == nullptr || !step.writes(buffer)) return false;
    const Schedule& body = *nested->region->body.schedule;
    const auto is_it = [&](int own) {
      return body.buffers[own].storage == Buffer::Storage::Parameter &&
             nested->buffers[body.buffers[own].position] == buffer;
    };
    return std::ranges::none_of(body.steps,
                                [&](const Step& inner) { return std::ranges::any_of(inner.reads(), is_it); });
  }

  void check_steps(const Schedule& schedule) {
    std::vector<bool> written(schedule.buffers.size());
    std::set<int> only_on_shortcut;
    for (const Step& step : schedule.steps) {
      subject_ = "step " + step.name;
      const bool crosses = std::holds_alternative<TransferStep>(step.work);
      for (const int read : step.reads()) {
        const Buffer& buffer = schedule.buffers.at(read);
        const bool is_given =
            buffer.storage == Buffer::Storage::Parameter || buffer.storage == Buffer::Storage::Constant;
        require(is_given || written[read] || is_only_filled_by_loop(read, step),
                "reads a buffer that nothing has written");
        require((buffer.place != step.place) == crosses, "reads from the wrong place");
      }
      const auto* kernel = std::get_if<KernelStep>(&step.work);
      for (const int write : step.writes()) {
        const bool has_two_ways = kernel != nullptr && kernel->shortcut;
        const bool is_deferred =
            has_two_ways && !kernel->shortcut->stores_to(write) && only_on_shortcut.erase(write) > 0;
        if (has_two_ways && !kernel->program.stores_to(write)) only_on_shortcut.insert(write);
        const bool may_rewrite =
            is_deferred || step.reads(write) || schedule.buffers[write].storage == Buffer::Storage::Parameter;
        require((!written.at(write) || may_rewrite) && schedule.buffers[write].place == step.place,
                "writes where it may not");
        written[write] = true;
      }
      if (kernel != nullptr)
        for (const TileProgram* program : kernel->programs()) check_tile(*program, schedule);
    }
    subject_ = "the schedule";
    for (size_t i = 0; i < written.size(); ++i)
      require(written[i] || schedule.buffers[i].storage != Buffer::Storage::Result, "leaves a result unwritten");
  }

  void check_tile(const TileProgram& tile, const Schedule& schedule) const {
    const auto check_access = [&](int number, const Index& index, DType dtype) {
      const Buffer& buffer = schedule.buffers[number];
      require(index.size() == buffer.shape.size() && dtype == buffer.dtype, "accesses a buffer as another type");
    };
    for (size_t i = 0; i < tile.ops.size(); ++i) {
      const TileOp& op = tile.ops[i];
      for (const int operand : op.operands) require(std::cmp_less(operand, i), "uses an op before it is computed");
      if (op.kind == TileOp::Kind::Load) check_access(op.buffer, op.index, op.dtype);
    }
    for (const TileStore& store : tile.stores) {
      check_access(store.buffer, store.index, tile.ops.at(store.value).dtype);
      require(store.varies || !tile.ops[store.value].varies, "stores a whole row to one element");
    }
  }

  void check_workspace(const Schedule& schedule) {
    std::vector<size_t> last_use(schedule.buffers.size());
    for (size_t i = 0; i < schedule.steps.size(); ++i)
      for (const int read : schedule.steps[i].reads()) last_use[read] = i;
    for (const Place place : {Place::Device, Place::Host})
      for (const Workspace::Block& block : schedule.workspace(place).blocks)
        require(last_use[block.buffer] < block.end, "gives up a buffer that is still needed");
    std::vector<int> live;
    for (size_t i = 0; i < schedule.steps.size(); ++i) {
      subject_ = "step " + schedule.steps[i].name;
      std::erase_if(live, [&](int buffer) { return last_use[buffer] < i; });
      for (const int write : schedule.steps[i].writes()) {
        const Buffer& buffer = schedule.buffers[write];
        if (buffer.storage != Buffer::Storage::Temporary || buffer.bytes() == 0 || std::ranges::count(live, write) > 0)
          continue;
        for (const int other : live)
          require(schedule.buffers[other].place != buffer.place || schedule.buffers[other].offset != buffer.offset,
                  "overwrites a buffer that is still needed");
        live.push_back(write);
      }
    }
  }

  const Program& program_;
  Stage stage_;
  std::string_view pass_;
  std::string subject_;
};

}  // namespace

void verify(const Program& program, Stage stage, std::string_view after_pass) {
  Verifier(program, stage, after_pass).run();
}

}  // namespace ingot
