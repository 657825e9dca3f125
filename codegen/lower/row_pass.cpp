#include "codegen/lower/row_pass.h"

#include <algorithm>

namespace ingot::codegen {

namespace {

using Kind = TileOp::Kind;

std::set<int> loads_for(const TileProgram& program, int reduction) {
  std::set<int> loads =
      program.sources_of({program.ops[reduction].operands[0]}, [&](int op) { return !program.ops[op].varies; });
  std::erase_if(loads, [&](int op) { return program.ops[op].kind != Kind::Load || !program.ops[op].varies; });
  return loads;
}

// A reduction takes the first pass that can make it. But if its total is only stored, and that pass would load its
// terms for it alone, it takes a later one that loads them anyway.
int pass_of(const TileProgram& program, int reduction) {
  const int first = program.ops[reduction].phase - 1;
  const auto uses_it = [&](const TileOp& op) { return std::ranges::count(op.operands, reduction) > 0; };
  if (program.passes_over_row() < 3 || std::ranges::any_of(program.ops, uses_it)) return first;
  const std::set<int> own = loads_for(program, reduction);
  int last = first;
  for (int other = 0; other < std::ssize(program.ops); ++other) {
    const TileOp& op = program.ops[other];
    if (op.reduces() && other != reduction && std::ranges::includes(loads_for(program, other), own)) {
      if (op.phase - 1 == first) return first;
      last = std::max(last, op.phase - 1);
    }
  }
  return last;
}

}  // namespace

std::vector<RowPass> row_passes(const TileProgram& program) {
  std::vector<RowPass> passes(program.passes_over_row());
  for (int number = 0; number < std::ssize(program.ops); ++number) {
    const TileOp& op = program.ops[number];
    if (op.reduces() || op.kind == Kind::Scan) {
      RowPass& pass = passes[op.reduces() ? pass_of(program, number) : op.phase];
      pass.accumulated.push_back(number);
      pass.inputs.insert(pass.inputs.end(), op.operands.begin(), op.operands.end());
    } else if (!op.varies && op.phase < std::ssize(passes)) {
      passes[op.phase].per_row.push_back(number);
    }
  }
  for (const TileStore& store : program.stores)
    if (store.varies && program.ops[store.value].kind != Kind::Total) passes.back().stores.push_back(store);
  return passes;
}

std::vector<RowPass> merged_row_passes(const TileProgram& program) {
  std::vector<RowPass> passes;
  std::vector<int> per_row;
  for (RowPass& pass : row_passes(program)) {
    per_row.insert(per_row.end(), pass.per_row.begin(), pass.per_row.end());
    std::vector<CentredSum> centred;
    for (const int op : pass.accumulated)
      if (const std::optional<CentredSum> sum = CentredSum::match(program, op)) centred.push_back(*sum);
    if (!passes.empty() && passes.back().centred.empty() && pass.stores.empty() &&
        centred.size() == pass.accumulated.size()) {
      passes.back().centred = std::move(centred);
    } else {
      pass.per_row = per_row;
      passes.push_back(std::move(pass));
    }
  }
  return passes;
}

std::vector<int> results_of(const RowPass& pass) {
  std::vector<int> ops = pass.inputs;
  for (const TileStore& store : pass.stores) ops.push_back(store.value);
  return ops;
}

std::vector<TileStore> final_stores(const TileProgram& program) {
  std::vector<TileStore> stores = program.stores;
  std::erase_if(stores, [&](const TileStore& store) { return store.varies || program.is_of_part(store); });
  return stores;
}

std::vector<TileStore> stores_of_parts(const TileProgram& program) {
  std::vector<TileStore> stores = program.stores;
  std::erase_if(stores, [&](const TileStore& store) { return !program.is_of_part(store); });
  return stores;
}

// Any part can make the final stores, unless the others may still have to read what was there.
bool ends_in_independent_stores(const TileProgram& program, std::span<const RowPass> passes) {
  const auto is_read = [&](const TileStore& store) { return program.loads(store.buffer); };
  return !passes.empty() && passes.back().accumulated.empty() && std::ranges::none_of(final_stores(program), is_read);
}

}  // namespace ingot::codegen
