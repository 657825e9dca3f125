// LLVM moves a division into the branch of the guarded access whose address needs it, and never back out of the loop.
// Its vectoriser then takes the address from the first lane, even if that lane is masked and has skipped the division.
#pragma once

#include <llvm/Transforms/Scalar/LoopPassManager.h>

namespace ingot::codegen::host {

// Moves before a loop the integer divisions that are the same in all trips.
struct HoistDivisions : llvm::PassInfoMixin<HoistDivisions> {
  static llvm::PreservedAnalyses run(llvm::Loop& loop, llvm::LoopAnalysisManager&,
                                     llvm::LoopStandardAnalysisResults& results, llvm::LPMUpdater&);
};

}  // namespace ingot::codegen::host
