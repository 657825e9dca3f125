#include "ir/graph.h"

#include <array>
#include <bit>

namespace ingot {
namespace {

size_t hash_of(const Node& node) {
  size_t hash = combine_hashes(static_cast<size_t>(node.op), static_cast<size_t>(node.type.dtype));
  for (const Value operand : node.operands) hash = combine_hashes(hash, operand.id());
  for (const Size& extent : node.type.shape) hash = combine_hashes(hash, extent.hash());
  for (const Size& start : node.attributes.starts) hash = combine_hashes(hash, start.hash());
  hash = combine_hashes(hash, std::bit_cast<size_t>(to_double(node.attributes.literal)));
  return combine_hashes(hash, node.attributes.size.hash() + node.attributes.parameter);
}

constexpr auto extension_names = std::to_array<std::string_view>({"edge", "wrap", "reflect", "symmetric"});

bool same(const Attributes& a, const Attributes& b) {
  const auto fields = [](const Attributes& x) {
    return std::tie(x.parameter, x.array, x.size, x.axes, x.combiner, x.starts, x.steps, x.extension, x.region,
                    x.options, x.routine, x.sizes, x.parts);
  };
  return fields(a) == fields(b) && identical(a.literal, b.literal);
}

bool same(const Node& a, const Node& b) {
  return a.op == b.op && a.operands == b.operands && a.type == b.type && a.place == b.place &&
         same(a.attributes, b.attributes);
}

}  // namespace

std::string_view to_string(Place place) {
  return std::array{"open", "immediate", "host", "device"}[static_cast<size_t>(place)];
}

std::string_view to_string(Extension extension) { return extension_names[static_cast<size_t>(extension)]; }

std::optional<Extension> find_extension(std::string_view name) {
  const auto* found = std::ranges::find(extension_names, name);
  if (found == extension_names.end()) return std::nullopt;
  return static_cast<Extension>(found - extension_names.begin());
}

Value Graph::add(Node node) {
  const size_t hash = hash_of(node);
  for (auto [entry, end] = by_hash_.equal_range(hash); entry != end; ++entry)
    if (same(*entry->second, node)) return Value(entry->second);
  node.graph = this;
  node.id = size();
  node.location = here_;
  node.name.clear();
  return Value(by_hash_.emplace(hash, &nodes_.emplace_back(std::move(node)))->second);
}

void Graph::suggest_name(Value value, const std::string& name) {
  if (value->name.empty()) nodes_[value.id()].name = name;
}

std::vector<Type> types_of(std::span<const Value> values) {
  std::vector<Type> types;
  types.reserve(values.size());
  for (const Value value : values) types.push_back(value.type());
  return types;
}

}  // namespace ingot
