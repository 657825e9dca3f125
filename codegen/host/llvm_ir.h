// Scalar IR as LLVM IR.
#pragma once

#include <memory>

#include "codegen/scalar/ir.h"

namespace llvm {
class LLVMContext;
class Module;
}  // namespace llvm

namespace ingot::codegen::host {

std::unique_ptr<llvm::Module> to_llvm(const scalar::Module& module, llvm::LLVMContext& context);

}  // namespace ingot::codegen::host
