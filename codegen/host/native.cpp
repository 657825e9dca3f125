#include "codegen/host/native.h"

#include <dlfcn.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/ExecutionEngine/Orc/ExecutionUtils.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/StringSaver.h>
#include <llvm/Support/TargetSelect.h>

#include <array>

#include "codegen/host/llvm_ir.h"
#include "ir/op.h"

namespace ingot::codegen::host {
namespace {

// glibc's vector forms of the math functions. Which of them it has depends on its version.
constexpr const char* vector_math_soname = "libmvec.so.1";

void* vector_math_library() {
  static void* const library = dlopen(vector_math_soname, RTLD_NOW | RTLD_LOCAL);
  return library;
}

void check(llvm::Error error) {
  if (error) bug("LLVM failed: {}", llvm::toString(std::move(error)));
}

template <class T>
T checked(llvm::Expected<T> outcome) {
  check(outcome.takeError());
  return std::move(*outcome);
}

// The x86-64 vector function ABI names each instruction set by a letter.
struct VectorUnit {
  const char* feature;
  char letter;
  int bits;
};
constexpr auto vector_units =
    std::to_array<VectorUnit>({{"+sse2", 'b', 128}, {"+avx2", 'd', 256}, {"+avx512f", 'e', 512}});

std::vector<llvm::VecDesc> vector_functions(const llvm::TargetMachine& machine, llvm::StringSaver& strings) {
  std::vector<llvm::VecDesc> found;
  if (vector_math_library() == nullptr || machine.getTargetTriple().getArch() != llvm::Triple::x86_64) return found;
  for (const VectorUnit& unit : vector_units) {
    if (!machine.getMCSubtargetInfo()->checkFeatures(unit.feature)) continue;
    for (const Op op : all_ops()) {
      for (const int bits : {32, 64}) {
        const int lanes = unit.bits / bits;
        const std::string name = text("{}{}", info(op).libm, bits == 32 ? "f" : "");
        const std::string shape = text("N{}{}", lanes, std::string(info(op).arity, 'v'));
        const std::string vector_name = text("_ZGV{}{}_{}", unit.letter, shape, name);
        if (info(op).libm.empty() || dlsym(vector_math_library(), vector_name.c_str()) == nullptr) continue;
        // LLVM turns some calls into intrinsics before it vectorises.
        for (const std::string& scalar_name : {name, text("llvm.{}.f{}", info(op).libm, bits)})
          found.emplace_back(strings.save(scalar_name), strings.save(vector_name), llvm::ElementCount::getFixed(lanes),
                             false, strings.save("_ZGV_LLVM_" + shape), std::nullopt);
      }
    }
  }
  return found;
}

void optimise(llvm::Module& module, llvm::TargetMachine& machine) {
  module.setDataLayout(machine.createDataLayout());
  module.setTargetTriple(machine.getTargetTriple());
  std::string complaint;
  if (llvm::raw_string_ostream stream(complaint); llvm::verifyModule(module, &stream))
    bug("the generated LLVM IR is invalid: {}", complaint.substr(0, complaint.find('\n')));

  llvm::BumpPtrAllocator arena;
  llvm::StringSaver strings(arena);
  llvm::TargetLibraryInfoImpl libraries(machine.getTargetTriple());
  libraries.addVectorizableFunctions(vector_functions(machine, strings));

  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager calls;
  llvm::ModuleAnalysisManager modules;
  functions.registerPass([&] { return llvm::TargetLibraryAnalysis(libraries); });
  llvm::PipelineTuningOptions tuning;
  // Interleaving by the vectoriser is unrolling enough.
  tuning.LoopUnrolling = false;
  llvm::PassBuilder passes(&machine, tuning);
  passes.registerModuleAnalyses(modules);
  passes.registerCGSCCAnalyses(calls);
  passes.registerFunctionAnalyses(functions);
  passes.registerLoopAnalyses(loops);
  passes.crossRegisterProxies(loops, functions, calls, modules);
  passes.buildPerModuleDefaultPipeline(llvm::OptimizationLevel::O2).run(module, modules);
}

void initialise_llvm() {
  [[maybe_unused]] static const bool failed =
      llvm::InitializeNativeTarget() || llvm::InitializeNativeTargetAsmPrinter();
}

}  // namespace

std::shared_ptr<const void> load(const scalar::Module& module, const std::string& accessor) {
  initialise_llvm();
  llvm::orc::JITTargetMachineBuilder target = checked(llvm::orc::JITTargetMachineBuilder::detectHost());
  // Multiply-adds are contracted only where the IR says that they may be.
  target.getOptions().AllowFPOpFusion = llvm::FPOpFusion::Strict;
  auto context = std::make_unique<llvm::LLVMContext>();
  std::unique_ptr<llvm::Module> code = to_llvm(module, *context);
  optimise(*code, *checked(target.createTargetMachine()));

  const std::shared_ptr<llvm::orc::LLJIT> jit =
      checked(llvm::orc::LLJITBuilder().setJITTargetMachineBuilder(target).create());
  if (vector_math_library() != nullptr)
    jit->getMainJITDylib().addGenerator(
        checked(llvm::orc::DynamicLibrarySearchGenerator::Load(vector_math_soname, '\0')));
  check(jit->addIRModule({std::move(code), std::move(context)}));
  return {jit, checked(jit->lookup(accessor)).toPtr<const void*()>()()};
}

std::string llvm_version() { return LLVM_VERSION_STRING; }

}  // namespace ingot::codegen::host
