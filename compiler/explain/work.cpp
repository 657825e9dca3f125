// What each step does, and to which data.
#include <algorithm>

#include "compiler/explain/account.h"
#include "ir/print/words.h"
#include "ir/region.h"

namespace ingot::explaining {
namespace {

using printing::listed;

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

std::string flow(const Item& item) {
  const std::vector<int> reads = item.step->reads();
  const std::vector<int> writes = item.step->writes();
  const Buffer& first = item.buffer(writes.at(0));
  const bool shows_type = writes.size() == 1 && first.storage != Buffer::Storage::Assertion;
  return text("{}{}-> {}{}", names_of(item, reads), reads.empty() ? "" : " ", names_of(item, writes),
              shows_type ? text(": {}", Type{first.dtype, first.shape}) : "");
}

std::string describe_region(const Region& region) {
  if (region.is_branch) return text("its steps or nothing, as {}", region.flag ? "data decides" : "the call decides");
  if (!region.trips) return "as many trips as data decides";
  return region.flag ? text("up to {} trips, as data decides", *region.trips) : text("{} trips", *region.trips);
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
  using Kind = Remark::Kind;
  for (Item& item : account.items) {
    const auto* nested = item.as<RegionStep>();
    if (nested != nullptr) item.remark(Kind::Does, describe_region(*nested->region));
    if (const auto* product = item.as<ProductStep>()) item.remark(Kind::Does, describe_product(item, *product));
    if (item.as<KernelStep>() != nullptr) item.remark(Kind::Does, operations(*item.step));
    if (const std::vector<int> writes = item.step->writes(); !writes.empty())
      item.remark(Kind::Data, nested != nullptr ? "carries " + names_of(item, writes) : flow(item));
  }
}

}  // namespace ingot::explaining
