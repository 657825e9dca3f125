// A product in each trip of a loop waits for its launch, and reads its matrix again. One for all trips does neither.
#include <algorithm>
#include <ranges>

#include "ir/build.h"
#include "ir/index_map.h"
#include "passes/all_trips.h"
#include "passes/passes.h"
#include "passes/rules.h"
#include "passes/trip_blocks.h"

namespace ingot {
namespace {

int64_t count_products(const Region& loop) {
  return std::ranges::count(live_nodes(loop.body.function), Op::Matmul, &Value::op);
}

// Without checks, a trip can do nothing that would be wrong before the loop or after it.
bool suits(const Region& loop) {
  const Function& body = loop.body.function;
  return !loop.is_branch && !loop.flag && loop.counter != 0 && body.checks.empty() && body.effects.empty() &&
         body.derived_sizes.empty() && !body.parameters.empty() && count_products(loop) > 0 && !has_regions(body);
}

// A loop may be there to bound memory, so only so many trips' factors and products are kept at once.
Size trips_in_a_block(const Region& loop) {
  constexpr int64_t most_bytes = 64 << 20;
  const std::set<Value> steady = steady_nodes(loop);
  std::set<Value> kept;
  for (const Value node : live_nodes(loop.body.function)) {
    if (node.op() != Op::Matmul) continue;
    for (const Value factor : node->operands) kept.insert(steady.contains(factor) ? node : factor);
  }
  Size bytes = 0;
  for (const Value node : kept)
    if (!steady.contains(node) && keeps_its_shape(node, loop))
      bytes = bytes + node.type().count() * byte_size(node.dtype());
  return max(floor_divide(most_bytes, max(bytes, 1)), 1);
}

// Makes those products further operands that need no carry, as x[i] @ W.
void hoist_products(Region& loop, std::vector<Value>& operands) {
  const AllTrips all(loop, operands);
  const size_t first = operands.size();
  Function body = rewrite(loop.body.function, [&](Graph& graph, Value old, std::vector<Value> images) {
    if (old.op() != Op::Matmul || !all(old)) return rebuild(graph, old, std::move(images));
    const int position = static_cast<int>(operands.size());
    operands.push_back(all(old));
    return this_trips(loop, graph.add({Op::Parameter, {}, all(old).type(), {.parameter = position}, Place::Device}));
  });
  for (const Value products : std::span(operands).subspan(first)) add_parameter(body, "products", products.type());
  loop.body.function = std::move(body);
}

bool only_rearranges(Value node) { return node.op() == Op::Reshape || node.op() == Op::Transpose; }

// Leaves until after the loop the products that no trip needs: those that are only added up for the gradient of a
// matrix, or only stored. The trips stack their factors instead.
class Sinking {
 public:
  Sinking(Region loop, std::vector<Value> operands) : loop_(std::move(loop)), operands_(std::move(operands)) {}

  // Gives the region, and the last value of each carry.
  std::pair<Value, std::vector<Value>> run() {
    Graph& graph = operands_[0].graph();
    Region rest = loop_;
    std::vector<Output>& outputs = rest.body.function.outputs;
    std::vector<Deferred> deferred;
    for (Output& output : outputs) deferred.push_back(defer(output));
    std::vector<Value> operands = operands_;
    for (const Value factor : stacked_) {
      add_stack(rest, "factors", factor);
      operands.push_back(zeros(graph, outputs.back().value.type()));
    }
    const Value region = add_region(graph, std::move(rest), std::move(operands));

    std::map<Value, Value> stacks;
    for (auto number = static_cast<int>(deferred.size()); const Value factor : stacked_)
      stacks[factor] = part(region, ++number);
    const AllTrips all(loop_, operands_, std::move(stacks));
    std::vector<Value> lasts;
    for (int i = 0; i < std::ssize(deferred); ++i) {
      const auto& [store, terms] = deferred[i];
      Value last = part(region, i + 1);
      if (store) {
        graph.move_to(store->location);
        last = stored(last, store, all(store[1]));
      }
      for (const Value term : terms) {
        graph.move_to(term->location);
        last = last + total(term, all);
      }
      lasts.push_back(last);
    }
    return {region, lasts};
  }

 private:
  // What is taken out of a carry's next value.
  struct Deferred {
    Value store;
    std::vector<Value> terms;
  };

  bool is_only_use_of_carry(Value node, const Output& output) const {
    return node.op() == Op::Parameter && node.attributes().parameter == output.parameter && uses_[node] == 1;
  }

  Deferred defer(Output& output) {
    const Value next = output.value;
    if (uses_[next] > 1) return {};
    if (next.op() == Op::Update && is_only_use_of_carry(next[0], output) && stores_product(next)) {
      output.value = next[0];
      return {.store = next};
    }
    if (!loop_.carries_cotangents) return {};
    std::vector<Value> products;
    std::vector<Value> others;
    for (const Value term : terms_of(next)) (is_summable(term) ? products : others).push_back(term);
    if (std::ranges::none_of(others, [&](Value term) { return is_only_use_of_carry(term, output); })) return {};
    if (products.empty()) return {};
    for (const Value term : products) stack_factors(term);
    output.value = others[0];
    for (const Value term : std::span(others).subspan(1)) output.value = output.value + term;
    return {.terms = products};
  }

  std::vector<Value> terms_of(Value sum) const {
    std::vector<Value> terms;
    for (std::vector open{sum}; !open.empty();) {
      const Value node = open.back();
      open.pop_back();
      if (node.op() == Op::Add && uses_[node] == 1 && node.shape() == sum.shape())
        open.insert(open.end(), {node[1], node[0]});
      else
        terms.push_back(node);
    }
    return terms;
  }

  // Whether the term is a product of two matrices that vary, perhaps rearranged or framed in zeros.
  bool is_summable(Value term) const {
    if (uses_[term] > 1 || depends_on(term, loop_.counter)) return false;
    if (only_rearranges(term)) return is_summable(term[0]);
    if (term.op() == Op::Update) return match(term[0], 0) && is_summable(term[1]);
    return term.op() == Op::Matmul && term.rank() == 2 && is_inexact(term.dtype()) &&
           std::ranges::count(term.shape(), 1) == 0 && std::ranges::all_of(term->operands, [&](Value factor) {
             return !known_.is_steady(factor) && keeps_its_shape(factor, loop_);
           });
  }

  // Whether each trip stores a product with a steady matrix, or a map of just that, to a place of its own.
  bool stores_product(Value update) {
    if (!track_of(update, loop_)) return false;
    const auto varies = [&](Value operand) { return !known_.is_steady(operand); };
    Value node = update[1];
    while (uses_[node] == 1 && (only_rearranges(node) || kind(node.op()) == OpKind::Elementwise) &&
           std::ranges::count_if(node->operands, varies) == 1)
      node = *std::ranges::find_if(node->operands, varies);
    const Value factor = uses_[node] == 1 ? known_.varying_factor(node) : Value();
    if (!factor || !keeps_its_shape(factor, loop_) || !keeps_its_shape(node, loop_)) return false;
    stack(factor);
    return true;
  }

  void stack_factors(Value term) {
    if (term.op() != Op::Matmul) return stack_factors(term->operands.back());
    for (const Value factor : term->operands) stack(factor);
  }

  void stack(Value factor) {
    if (known_(factor)) return;
    if (only_rearranges(factor) || factor.op() == Op::Conjugate) return stack(factor[0]);
    stacked_.insert(factor);
  }

  Value stored(Value whole, Value update, Value values) const {
    const Track track = *track_of(update, loop_);
    Shape each = update[1].shape();
    each.erase(each.begin() + track.axis);
    const Value part = move_axis(reshape(values, with_axis(each, 0, *loop_.trips)), 0, track.axis);
    return ingot::update(whole, part, track.starts, track.steps);
  }

  static Value total(Value term, const AllTrips& all) {
    if (term.op() == Op::Matmul)
      return matmul(swap_last_axes(as_rows(swap_last_axes(all(term[0])))), as_rows(all(term[1])));
    const Value inner = total(term->operands.back(), all);
    Graph& graph = inner.graph();
    return rebuild(graph, term,
                   term.op() == Op::Update ? std::vector{zeros(graph, term.type()), inner} : std::vector{inner});
  }

  Region loop_;
  std::vector<Value> operands_;
  AllTrips known_{loop_, operands_};
  NodeMap<int> uses_ = count_uses(loop_.body.function);
  std::set<Value> stacked_;
};

// Nothing, if all products have to stay in their trips.
std::optional<Region> with_products_batched(const Region& loop, const Size& most_trips) {
  TripBlocks blocks(loop, most_trips);
  hoist_products(blocks.inner, blocks.operands);
  const auto [rest, lasts] = Sinking(blocks.inner, blocks.operands).run();
  if (count_products(region_of(rest)) == count_products(loop)) return std::nullopt;
  return std::move(blocks).finish(lasts);
}

}  // namespace

void batch_products(Program& program, const PassOptions& options) {
  if (!options.optimize || !has_regions(program.function)) return;
  bool has_batched = false;
  std::vector<DerivedSize> derived;
  program.function = rewrite(program.function, [&](Graph& graph, Value old, std::vector<Value> operands) {
    if (old.op() != Op::Region || !suits(region_of(old))) return rebuild(graph, old, std::move(operands));
    const Region& loop = region_of(old);
    std::vector<DerivedSize> own;
    const std::string name = text("{}_most{}", loop.counter, derived.size());
    std::optional<Region> batched = with_products_batched(loop, abbreviated(trips_in_a_block(loop), name, graph, own));
    if (!batched) return rebuild(graph, old, std::move(operands));
    has_batched = true;
    std::ranges::move(own, std::back_inserter(derived));
    return add_region(graph, std::move(*batched), std::move(operands));
  });
  std::ranges::move(derived, std::back_inserter(program.function.derived_sizes));
  // The inner loops still take the operands of what they no longer compute.
  if (has_batched) trim_regions(program, options);
}

}  // namespace ingot
