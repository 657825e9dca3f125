#include "codegen/cuda/barriers.h"

#include <algorithm>
#include <array>

#include "codegen/scalar/builder.h"

namespace ingot::codegen::cuda {
namespace {

using scalar::Block;
using scalar::Code;
using scalar::Instruction;

bool overlap(const Instruction* a, const Instruction* b) {
  const auto end = [](const Instruction* array) {
    return array->offset + array->integer() * byte_size(array->type.element);
  };
  return a == b || (a->flags.is_pooled && b->flags.is_pooled && a->offset < end(b) && b->offset < end(a));
}

// Of shared arrays.
struct Accesses {
  std::set<const Instruction*> read, written;

  void add(const Accesses& more) {
    read.insert(more.read.begin(), more.read.end());
    written.insert(more.written.begin(), more.written.end());
  }

  bool conflicts_with(const Accesses& later) const {
    const auto meet = [](const auto& some, const auto& others) {
      return std::ranges::find_first_of(some, others, overlap) != some.end();
    };
    const auto take_turns = [](const Instruction* a, const Instruction* b) { return a != b && overlap(a, b); };
    return meet(later.read, written) || meet(later.written, read) ||
           std::ranges::find_first_of(later.written, written, take_turns) != later.written.end();
  }
};

Accesses accesses_of(const Instruction& instruction) {
  Accesses accesses;
  if ((instruction.code == Code::Load || instruction.code == Code::Store) && instruction.operands[0]->flags.is_shared)
    (instruction.code == Code::Load ? accesses.read : accesses.written).insert(instruction.operands[0]);
  for (const Block* block : {&instruction.body, &instruction.otherwise})
    for (const Instruction* inner : *block) accesses.add(accesses_of(*inner));
  return accesses;
}

// Whether it may leave the loop that it is in.
bool breaks(const Instruction* instruction) {
  return instruction->code == Code::Break ||
         (instruction->code != Code::For &&
          (std::ranges::any_of(instruction->body, breaks) || std::ranges::any_of(instruction->otherwise, breaks)));
}

// `open` is what may have happened since the last barrier, before the block and, returned, after it. `at_breaks` gains
// the same for the ways out of the innermost loop.
Accesses place(scalar::Function& kernel, Block& block, Accesses open, Accesses& at_breaks) {
  for (auto position = block.begin(); position != block.end(); ++position) {
    Instruction& instruction = **position;
    const Accesses own = accesses_of(instruction);
    if (instruction.code == Code::Barrier) open = {};
    // A loop that only reads needs its barrier once, before it.
    if (instruction.flags.is_uniform && (instruction.code != Code::For || !own.written.empty())) {
      const bool is_loop = instruction.code == Code::For;
      const Accesses before = open;
      Accesses after_loop;
      Accesses& broken = is_loop ? after_loop : at_breaks;
      open.add(place(kernel, instruction.body, before, broken));
      // A loop's next trip follows its last.
      open.add(is_loop ? place(kernel, instruction.body, open, broken)
                       : place(kernel, instruction.otherwise, before, broken));
      open.add(after_loop);
      continue;
    }
    if (own.conflicts_with(own)) bug("threads of {} talk to each other where they diverge", kernel.name);
    if (open.conflicts_with(own)) {
      Instruction& barrier = kernel.instructions.emplace_back(
          Instruction{.code = Code::Barrier, .id = static_cast<int>(kernel.instructions.size())});
      position = block.insert(position, &barrier) + 1;
      open = {};
    }
    open.add(own);
    if (breaks(&instruction)) at_breaks.add(open);
  }
  return open;
}

// Whether it may need an earlier kernel to have ended, or end this one's thread.
bool needs_earlier_kernels(const Instruction* instruction) {
  constexpr std::array effects{Code::Load, Code::Store, Code::AtomicMin, Code::Call, Code::Return};
  return std::ranges::count(effects, instruction->code) > 0 ||
         std::ranges::any_of(instruction->body, needs_earlier_kernels) ||
         std::ranges::any_of(instruction->otherwise, needs_earlier_kernels);
}

}  // namespace

void place_barriers(scalar::Function& kernel) {
  Accesses none;
  place(kernel, kernel.body, {}, none);
}

void await_earlier_kernels(scalar::Function& kernel) {
  const auto first_effect = std::ranges::find_if(kernel.body, needs_earlier_kernels) - kernel.body.begin();
  scalar::Builder(kernel).call("await_earlier_kernels", {});
  std::rotate(kernel.body.begin() + first_effect, kernel.body.end() - 1, kernel.body.end());
}

}  // namespace ingot::codegen::cuda
