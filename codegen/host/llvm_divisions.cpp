#include "codegen/host/llvm_divisions.h"

#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/IR/IRBuilder.h>

#include <algorithm>

namespace ingot::codegen::host {

llvm::PreservedAnalyses HoistDivisions::run(llvm::Loop& loop, llvm::LoopAnalysisManager&,
                                            llvm::LoopStandardAnalysisResults& results, llvm::LPMUpdater&) {
  if (!loop.isInnermost() || loop.getLoopPreheader() == nullptr) return llvm::PreservedAnalyses::all();
  std::vector<llvm::Instruction*> divisions;
  for (llvm::BasicBlock* block : loop.blocks())
    for (llvm::Instruction& instruction : *block)
      if (instruction.isIntDivRem()) divisions.push_back(&instruction);

  bool has_changed = false;
  const auto hoist = [&](llvm::Instruction* division) {
    const auto is_steady = [&](llvm::Value* operand) { return loop.makeLoopInvariant(operand, has_changed); };
    if (!std::ranges::all_of(division->operand_values(), is_steady)) return false;
    division->moveBefore(loop.getLoopPreheader()->getTerminator()->getIterator());
    division->dropPoisonGeneratingFlags();
    // Only the guard may have kept the divisor from 0.
    llvm::IRBuilder<> ir(division);
    llvm::Value* divisor = ir.CreateFreeze(division->getOperand(1));
    division->setOperand(
        1, ir.CreateSelect(ir.CreateIsNull(divisor), llvm::ConstantInt::get(divisor->getType(), 1), divisor));
    return has_changed = true;
  };
  while (std::erase_if(divisions, hoist) > 0) continue;
  if (!has_changed) return llvm::PreservedAnalyses::all();
  results.SE.forgetTopmostLoop(&loop);
  results.SE.forgetBlockAndLoopDispositions();
  return llvm::getLoopPassPreservedAnalyses();
}

}  // namespace ingot::codegen::host
