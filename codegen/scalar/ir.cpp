#include "codegen/scalar/ir.h"

#include <algorithm>
#include <ranges>

namespace ingot::scalar {
namespace {

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

// Marks what the block's effects need. Says whether it found anything new.
bool mark(const Block& block, std::vector<bool>& is_live) {
  bool changed = false;
  const auto keep = [&](const Instruction* instruction) {
    changed |= !is_live[instruction->id];
    is_live[instruction->id] = true;
  };
  const auto has_live = [&](const Block& inner) {
    return std::ranges::any_of(inner, [&](const Instruction* instruction) { return is_live[instruction->id]; });
  };
  for (const Instruction* instruction : block | std::views::reverse) {
    changed |= mark(instruction->body, is_live);
    changed |= mark(instruction->otherwise, is_live);
    if (instruction->code == Code::Set) {
      if (is_live[instruction->operands[0]->id]) keep(instruction);
    } else if (instruction->code == Code::If || instruction->code == Code::For) {
      if (has_live(instruction->body) || has_live(instruction->otherwise)) keep(instruction);
    } else if (!instruction->is_pure()) {
      keep(instruction);
    }
    if (is_live[instruction->id]) std::ranges::for_each(instruction->operands, keep);
  }
  return changed;
}

void sweep(Block& block, const std::vector<bool>& is_live) {
  std::erase_if(block, [&](const Instruction* instruction) { return !is_live[instruction->id]; });
  for (Instruction* instruction : block) {
    sweep(instruction->body, is_live);
    sweep(instruction->otherwise, is_live);
  }
}

}  // namespace

std::string identifier(std::string_view name) {
  std::string spelt = name.empty() || !is_letter(name[0]) ? "x" : "";
  for (const char c : name) {
    if (is_letter(c) || (c >= '0' && c <= '9') || c == '_')
      spelt += c;
    else
      spelt += text("_x{:02X}", static_cast<unsigned char>(c));
  }
  return spelt;
}

std::string Module::new_symbol(const std::string& wish) {
  const std::string symbol = identifier(wish);
  const int count = ++symbols[symbol];
  return count == 1 ? symbol : new_symbol(text("{}_{}", symbol, count));
}

Function& Module::add_function(const std::string& wish, Function::Kind kind) {
  return functions.emplace_back(Function{new_symbol(wish), kind});
}

Global::Address Module::add_global(Global global) {
  global.name = new_symbol(global.name);
  return {globals.emplace_back(std::move(global)).name};
}

void remove_dead_code(Function& function) {
  std::vector<bool> is_live(function.instructions.size());
  while (mark(function.body, is_live)) {
  }
  sweep(function.body, is_live);
}

}  // namespace ingot::scalar
