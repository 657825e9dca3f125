// Scalar IR as LLVM IR.
#pragma once

#include <memory>

#include "codegen/scalar/ir.h"

namespace llvm {
class LLVMContext;
class Module;
}  // namespace llvm

namespace ingot::codegen::host {

// The optimiser's time grows faster than a function does, and a call with so many steps hardly notices the host's.
bool is_too_long_to_optimise(const scalar::Function& function);

// Takes the module's functions, and frees each as it goes. Bytes are left as zeros, one more than there are so far.
std::unique_ptr<llvm::Module> to_llvm(scalar::Module& module, llvm::LLVMContext& context);

}  // namespace ingot::codegen::host
