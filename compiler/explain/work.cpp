// What each step does, and to which data.
#include <algorithm>

#include "codegen/cuda/product_kernels.h"
#include "compiler/explain/account.h"
#include "ir/print/words.h"
#include "ir/region.h"

namespace ingot::explaining {
namespace {

using printing::listed;
using printing::numbered;
using Kind = Remark::Kind;

constexpr size_t most_named = 8;

std::string shortlist(std::vector<std::string> names) {
  if (names.size() > most_named + 1) {
    names[most_named] = text("{} more", names.size() - most_named);
    names.resize(most_named + 1);
  }
  return join(names);
}

// Empty for what takes no work of its own, and for casts, which get remarks to themselves.
std::string operation_name(Value node) {
  const OpKind sort = kind(node.op());
  if (sort == OpKind::Leaf || sort == OpKind::View || sort == OpKind::Part || node.op() == Op::Cast) return "";
  if (sort == OpKind::Reduction || sort == OpKind::Scan)
    return printing::reduction_name(node.op(), node.attributes().combiner, node.dtype());
  return text("{}", node.op() == Op::SmallMatmul ? Op::Matmul : node.op());
}

// Where there are too many to name, the elementwise ones give way.
std::string operations(const Step& step) {
  std::vector<std::string> all;
  std::vector<std::string> weighty;
  for (const Value node : step.nodes) {
    const std::string name = node.place() == Place::Immediate ? "" : operation_name(node);
    if (name.empty() || std::ranges::count(all, name) > 0) continue;
    all.push_back(name);
    if (kind(node.op()) != OpKind::Elementwise) weighty.push_back(name);
  }
  if (all.empty()) return step.reads().empty() ? "fill" : "copy";
  if (all.size() <= most_named) return join(all);
  weighty.push_back(printing::counted(std::ssize(all) - std::ssize(weighty), "elementwise function"));
  return listed(weighty);
}

std::string names_of(const Item& item, const std::vector<int>& buffers) {
  std::vector<std::string> names;
  for (const int number : buffers) {
    const Buffer& buffer = item.buffer(number);
    const std::string name = buffer.storage == Buffer::Storage::Assertion ? "a check" : buffer.name;
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  return shortlist(std::move(names));
}

std::vector<int> loads_of(const TileProgram& program) {
  std::set<int> buffers;
  for (const TileOp& op : program.ops)
    if (op.kind == TileOp::Kind::Load) buffers.insert(op.buffer);
  return {buffers.begin(), buffers.end()};
}

std::vector<int> stores_of(const TileProgram& program) {
  std::vector<int> buffers;
  for (const TileStore& store : program.stores)
    if (std::ranges::count(buffers, store.buffer) == 0) buffers.push_back(store.buffer);
  return buffers;
}

std::string flow(const Item& item, const std::vector<int>& reads, const std::vector<int>& writes) {
  const Buffer& first = item.buffer(writes.at(0));
  const bool shows_type = writes.size() == 1 && first.storage != Buffer::Storage::Assertion;
  return text("{}{}-> {}{}", names_of(item, reads), reads.empty() ? "" : " ", names_of(item, writes),
              shows_type ? text(": {}", Type{first.dtype, first.shape}) : "");
}

// "n x (m - 1)"
std::string spell_extents(const std::vector<TileAxis>& axes) {
  const auto spell_extent = [](const TileAxis& axis) {
    const std::string spelt = to_string(axis.extent());
    return spelt.find(' ') == std::string::npos ? spelt : "(" + spelt + ")";
  };
  return join(axes, spell_extent, " x ");
}

std::string describe_axes(const TileProgram& program) {
  if (program.axes.empty()) return program.has_tiles() ? "one point, with its tensors on chip" : "one point";
  const std::string grid = spell_extents(program.axes_with(TileAxis::Role::Grid));
  const std::string row = spell_extents(program.axes_with(TileAxis::Role::Row));
  if (grid.empty()) return "one row of " + row;
  const bool runs_down = program.axes.back().role == TileAxis::Role::Grid;
  std::string words = row.empty() ? grid + " points" : text("{} {} of {}", grid, runs_down ? "columns" : "rows", row);
  if (program.has_tiles()) words += ", each with its tensors on chip";
  int strip = 1;
  for (const TileAxis& axis : program.axes) strip *= axis.strip;
  return strip > 1 ? text("{}, in strips of {} neighbours that share their work", words, strip) : words;
}

std::string describe_shortcut(const Item& item, const KernelStep& kernel, const std::deque<Item>& items) {
  std::set<int> partners;
  for (const Item& other : items)
    if (const auto* theirs = other.as<KernelStep>(); theirs != nullptr && other.owner == item.owner &&
                                                     &other != &item && theirs->takes_shortcut == kernel.takes_shortcut)
      partners.insert(other.number);
  const TileProgram& shortcut = kernel.shortcut.value();
  const std::string task =
      shortcut.has(TileOp::Kind::Total)
          ? text("also takes totals across them, so that {} need not read them again", numbered("step", partners))
          : text("only finishes the totals of step {}", *partners.begin());
  return text("where rows fit on chip{}, it {}: {}", item.takes_shortcut ? ", as at these sizes" : "", task,
              flow(item, loads_of(shortcut), stores_of(shortcut)));
}

void describe_kernel(Item& item, const KernelStep& kernel, const std::deque<Item>& items) {
  const std::string work = operations(*item.step);
  item.remark(Kind::Does, work);
  if (work != "copy" && work != "fill") item.remark(Kind::Over, describe_axes(kernel.program));
  item.remark(Kind::Data, flow(item, kernel.programs().size() > 1 ? loads_of(kernel.program) : item.step->reads(),
                               stores_of(kernel.program)));
  if (kernel.shortcut) item.remark(Kind::Or, describe_shortcut(item, kernel, items));
  if (kernel.preface)
    item.remark(Kind::Or, text("at small sizes, it first finishes the reductions of step {}: {}", item.number - 1,
                               flow(item, loads_of(*kernel.preface), stores_of(*kernel.preface))));
}

std::string describe_trips(const Item& item, const Region& region) {
  if (region.is_branch) return text("its steps or nothing, as {}", region.flag ? "data decides" : "the call decides");
  if (!region.trips) return "as many trips as data decides";
  if (region.flag) return text("up to {} trips, as data decides", *region.trips);
  if (std::ranges::none_of(region.body.schedule.value().steps, makes_all_trips)) return text("{} trips", *region.trips);
  return text("{} trips, all in one launch of step {}, which keeps what they carry on chip", *region.trips,
              item.number + 1);
}

void describe_region(Item& item, const Region& region) {
  item.remark(Kind::Does, describe_trips(item, region));
  const Function& body = region.body.function;
  std::vector<std::string> carries;
  for (const Output& output : body.outputs) {
    const std::string& inside = body.parameters[output.parameter.value()].name;
    const std::string& outside = item.buffer(item.step->writes()[carries.size()]).name;
    carries.push_back(inside == outside ? inside : text("{} in {}", inside, outside));
  }
  if (!carries.empty()) item.remark(Kind::Data, "carries " + shortlist(std::move(carries)));
}

std::string describe_product(const Item& item, const ProductStep& product) {
  const auto is_strided = [](Value node) { return node.op() == Op::Transpose || node.op() == Op::Slice; };
  std::vector<std::string> absorbed;
  if (product.scale) absorbed.emplace_back("its scalar factor");
  if (const auto view = std::ranges::find_if(item.step->nodes, is_strided); view != item.step->nodes.end())
    absorbed.push_back(text("a {}", view->op()));
  if (product.left.conjugated || product.right.conjugated) absorbed.emplace_back("a conjugate");
  return absorbed.empty() ? "matmul" : text("matmul, with {} folded in", listed(absorbed));
}

}  // namespace

void describe_work(Account& account) {
  for (Item& item : account.items) {
    if (const auto* product = item.as<ProductStep>()) item.remark(Kind::Does, describe_product(item, *product));
    if (const auto* nested = item.as<RegionStep>())
      describe_region(item, *nested->region);
    else if (const auto* kernel = item.as<KernelStep>())
      describe_kernel(item, *kernel, account.items);
    else
      item.remark(Kind::Data, flow(item, item.step->reads(), item.step->writes()));
    if (item.as<ProductStep>() == nullptr) continue;
    const codegen::cuda::ProductKernels kernels = codegen::cuda::kernels_for(*item.step, item.schedule());
    if (kernels.is_ever_small) item.remark(Kind::Or, "at small sizes, a generated kernel does this in one launch");
    if (!kernels.in_panels.empty() || !kernels.thin_terms.empty())
      item.remark(Kind::Or, "a generated kernel does this where the matrices are very narrow");
  }
}

}  // namespace ingot::explaining
