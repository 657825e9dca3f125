#include "ir/print/step_text.h"

#include <algorithm>

#include "ir/index_map.h"

namespace ingot::printing {
namespace {

// A scalar's formula is repeated wherever it is used, unless it is longer than this.
constexpr size_t longest_formula = 40;

const char* infix_of(Op op) {
  switch (op) {
    case Op::Add: return "+";
    case Op::Subtract: return "-";
    case Op::Multiply: return "*";
    case Op::Divide: return "/";
    case Op::Equal: return "==";
    case Op::NotEqual: return "!=";
    case Op::Less: return "<";
    case Op::LessEqual: return "<=";
    default: return nullptr;
  }
}

std::string domain(const Index& indices) {
  return join(indices, [](const Size& index) {
    return index.varies() ? text("{} < {}", index, TileAxis{index}.extent()) : "_";
  });
}

}  // namespace

StepText::StepText(const Program& program)
    : function_(program.function), buffers_(program.schedule.value().buffers), formulas_(*function_.graph) {
  for (const Parameter& parameter : function_.parameters) names_.reserve(parameter.name);
  for (const Buffer& buffer : buffers_) {
    names_.reserve(buffer.name);
    for (const Size& extent : buffer.shape)
      for (const std::string& variable : variables_in(extent)) names_.reserve(variable);
  }
  // Fusion makes factors that no output depends on, so liveness is no guide here.
  for (int id = 0; id < function_.graph->size(); ++id) {
    const Value node = function_.graph->at(id);
    if (node.place() != Place::Immediate) continue;
    formulas_[node] = scalar_formula(node);
    if (formulas_[node].text.size() <= longest_formula) continue;
    const std::string name = names_.fresh(node->name);
    scalars_.push_back(name + " = " + formulas_[node].text);
    formulas_[node] = {name};
  }
  for (const DerivedSize& derived : function_.derived_sizes)
    scalars_.push_back(text("{} = {}", derived.variable, formulas_[derived.value].text));
}

StepText::Formula StepText::apply(Op op, DType dtype, const std::vector<Formula>& operands) {
  const auto tight = [](const Formula& x) { return x.is_infix ? "(" + x.text + ")" : x.text; };
  if (const char* infix = infix_of(op)) return {text("{} {} {}", tight(operands[0]), infix, tight(operands[1])), true};
  const std::string_view callee = op == Op::Cast ? to_string(dtype) : to_string(op);
  return {text("{}({})", callee, join(operands, [](const Formula& x) { return x.text; }))};
}

StepText::Formula StepText::scalar_formula(Value node) const {
  if (node->operands.empty()) {
    std::string leaf = describe(node, function_);
    if (node.op() == Op::Constant && leaf.ends_with(".0")) leaf.resize(leaf.size() - 2);
    return {leaf, node.op() == Op::SizeValue && leaf.find(' ') != std::string::npos};
  }
  std::vector<Formula> operands;
  for (const Value operand : node->operands) operands.push_back(formulas_[operand]);
  return apply(node.op(), node.dtype(), operands);
}

StepText::Formula StepText::tile_formula(const TileOp& op, const std::vector<Formula>& earlier) const {
  std::vector<Formula> operands;
  operands.reserve(op.operands.size());
  for (const int operand : op.operands) operands.push_back(earlier[operand]);
  for (size_t i = 0; i < op.domains.size(); ++i)
    if (!op.domains[i].empty()) operands[i].text = text("[{} for {}]", operands[i].text, domain(op.domains[i]));
  const auto call = [&](std::string_view callee) -> Formula {
    return {text("{}({}{})", callee, join(operands, [](const Formula& x) { return x.text; }),
                 op.axes.empty() ? "" : ", axis " + join(op.axes))};
  };
  const auto along_row = [&](Op reduction) { return call(reduction_name(reduction, op.op, op.dtype)); };
  const std::string guard = op.guard == 0 ? "" : text(" if {} >= 0 else 0", op.guard);
  switch (op.kind) {
    case TileOp::Kind::Load: return {element(op.buffer, op.index) + guard};
    case TileOp::Kind::Immediate: return formulas_[op.node];
    case TileOp::Kind::Position: return {to_string(op.index[0])};
    case TileOp::Kind::Holds: return {text("{} >= 0", op.guard)};
    case TileOp::Kind::Map: return apply(op.op, op.dtype, operands);
    case TileOp::Kind::Reduce: return along_row(Op::Reduce);
    case TileOp::Kind::ArgReduce: return along_row(Op::ArgReduce);
    case TileOp::Kind::Scan: return along_row(Op::Scan);
    case TileOp::Kind::Bind:
      if (op.is_probe()) return {text("({} := each place + 1 at which {} is sought)", op.index[0], operands[0].text)};
      return {text("({} := {} + 1, or 0 out of range)", op.index[0], operands[0].text)};
    case TileOp::Kind::Search: return call(text("count_{}", op.op));
    case TileOp::Kind::Total: return call(reduction_name(Op::Reduce, op.op, op.dtype) + "_over_share");
    case TileOp::Kind::Carry: return call("carried");
    case TileOp::Kind::Keep: return operands[0];
    case TileOp::Kind::Routine: return call(to_string(op.op));
    case TileOp::Kind::Part: return call("pivots");
    case TileOp::Kind::Element:
      return {text("{}[{}]{}", operands[0].text, op.index.empty() ? "()" : join(op.index), guard)};
  }
  bug("a Tile op is of no known kind");
}

std::string StepText::element(int buffer, const Index& index) const {
  return text("{}[{}]", buffers_[buffer].name, index.empty() ? "()" : join(index));
}

std::string StepText::view(const BufferView& view) const {
  const Index straight = make_index(view.shape, "i");
  Index transposed = straight;
  std::reverse(transposed.end() - 2, transposed.end());
  const Buffer& buffer = buffers_[view.buffer];
  const bool is_whole = product(view.shape) == product(buffer.shape);
  std::string spelt = element(view.buffer, view.index);
  if (is_whole && view.index == transposed) spelt = buffer.name + ".mT";
  if (is_whole && view.index == straight) spelt = buffer.name;
  return view.conjugated ? text("conjugate({})", spelt) : spelt;
}

std::vector<int> StepText::operands(const Step& step) {
  const auto* product = std::get_if<ProductStep>(&step.work);
  if (const auto* call = std::get_if<CallStep>(&step.work)) return call->operands;
  return product != nullptr ? std::vector{product->left.buffer, product->right.buffer} : step.reads();
}

std::string StepText::call(const Step& step) const {
  if (const auto* nested = std::get_if<RegionStep>(&step.work)) {
    std::vector<std::string> arguments;
    arguments.reserve(nested->buffers.size());
    for (const std::optional<int> buffer : nested->buffers)
      arguments.push_back(buffer ? buffers_[*buffer].name : formulas_[nested->node[arguments.size()]].text);
    return text("{}({}) {}", step.name, join(arguments), describe(*nested->region));
  }
  const auto* product = std::get_if<ProductStep>(&step.work);
  if (product == nullptr)
    return text("{}({})", step.name, join(operands(step), [&](int buffer) { return buffers_[buffer].name; }));
  const std::string scale = product->scale ? " scale " + formulas_[product->scale].text : "";
  return text("{}({}, {}){}", step.name, view(product->left), view(product->right), scale);
}

std::string StepText::lines(const Step& step) const {
  const std::vector<int> numbers = step.lines(function_);
  return (numbers.size() == 1 ? "line " : "lines ") + join(numbers);
}

std::string StepText::axes(const TileProgram& tile) {
  const auto spell_axis = [](const TileAxis& axis) {
    return text("{} {}{}", axis.role == TileAxis::Role::Grid ? "grid" : "row", domain({axis.index}),
                axis.strip > 1 ? text(" in strips of {}", axis.strip) : "");
  };
  std::string spelt = tile.axes.empty() ? "one point" : join(tile.axes, spell_axis, "; ");
  if (tile.is_backwards) spelt += "; last first";
  if (tile.share.varies()) spelt += "; " + domain({tile.share});
  if (tile.part.varies()) spelt += "; in parts, if it is small";
  if (tile.trip.varies()) spelt += "; in one launch, every " + domain({tile.trip});
  return spelt;
}

StepText::Body StepText::body(const TileProgram& tile) const {
  Names names = names_;
  for (const TileAxis& axis : tile.axes) names.reserve(to_string(axis.index));
  Body body;
  std::vector<Formula> values;
  for (const TileOp& op : tile.ops) {
    values.push_back(tile_formula(op, values));
    body.ops.emplace_back();
    if (op.kind == TileOp::Kind::Immediate) continue;
    const std::string name = names.fresh(op.node && op.kind != TileOp::Kind::Load ? op.node->name : "");
    body.ops.back() =
        text("{}: {} = {}", name, op.makes_tile() ? to_string(Type{op.dtype, op.shape}) : text("{}", op.dtype),
             values.back().text);
    values.back() = {name};
  }
  for (const TileStore& store : tile.stores)
    body.stores.push_back(element(store.buffer, store.index) +
                          (store.accumulates() ? text(" {}= ", *store.combiner) : " = ") + values[store.value].text +
                          (store.domain.empty() ? "" : " for " + domain(store.domain)));
  return body;
}

std::string StepText::listing(const TileProgram& tile) const {
  std::string listed = text("over {}\n", axes(tile));
  const auto [ops, stores] = body(tile);
  for (const auto* lines : {&ops, &stores})
    for (const std::string& line : *lines)
      if (!line.empty()) listed += line + '\n';
  return listed;
}

std::string StepText::listing(const KernelStep& kernel, std::string_view indent) const {
  const std::string other =
      kernel.shortcut ? "# or, at a call whose rows fit on chip:\n" + listing(*kernel.shortcut) : "";
  const std::string first =
      kernel.preface ? "# first, if the kernel before left parts:\n" + listing(*kernel.preface) + "# then:\n" : "";
  return indented(first + listing(kernel.program) + other, indent);
}

}  // namespace ingot::printing
