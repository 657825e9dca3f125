#include "codegen/host/native.h"

#include <dlfcn.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/ExecutionEngine/Orc/ExecutionUtils.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Passes/StandardInstrumentations.h>
#include <llvm/Support/StringSaver.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Transforms/Scalar/SimpleLoopUnswitch.h>

#include <algorithm>
#include <array>
#include <utility>

#include "codegen/host/llvm_divisions.h"
#include "codegen/host/llvm_errors.h"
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

// The x86-64 vector function ABI names each instruction set by a letter.
struct VectorUnit {
  const char* feature;
  char letter;
  int bits;
};
constexpr auto vector_units =
    std::to_array<VectorUnit>({{"+sse2", 'b', 128}, {"+avx2", 'd', 256}, {"+avx512f", 'e', 512}});

// Code that may run elsewhere keeps to those that glibc has had since 2.22.
bool has_vector_form(Op op, const std::string& symbol, bool runs_here) {
  constexpr auto oldest = std::to_array<std::string_view>({"cos", "exp", "log", "pow", "sin"});
  if (!runs_here) return std::ranges::count(oldest, info(op).libm) > 0;
  return vector_math_library() != nullptr && dlsym(vector_math_library(), symbol.c_str()) != nullptr;
}

std::vector<llvm::VecDesc> vector_functions(const llvm::TargetMachine& machine, bool runs_here,
                                            llvm::StringSaver& strings) {
  std::vector<llvm::VecDesc> found;
  if (machine.getTargetTriple().getArch() != llvm::Triple::x86_64) return found;
  for (const VectorUnit& unit : vector_units) {
    if (!machine.getMCSubtargetInfo()->checkFeatures(unit.feature)) continue;
    for (const Op op : all_ops()) {
      for (const int bits : {32, 64}) {
        const int lanes = unit.bits / bits;
        const std::string name = text("{}{}", info(op).libm, bits == 32 ? "f" : "");
        const std::string shape = text("N{}{}", lanes, std::string(info(op).arity, 'v'));
        const std::string vector_name = text("_ZGV{}{}_{}", unit.letter, shape, name);
        if (!has_vector_form(op, vector_name, runs_here)) continue;
        // LLVM turns some calls into intrinsics before it vectorises.
        for (const std::string& scalar_name : {name, text("llvm.{}.f{}", info(op).libm, bits)})
          found.emplace_back(strings.save(scalar_name), strings.save(vector_name), llvm::ElementCount::getFixed(lanes),
                             false, strings.save("_ZGV_LLVM_" + shape), std::nullopt);
      }
    }
  }
  return found;
}

void optimise(llvm::Module& module, llvm::TargetMachine& machine, bool runs_here) {
  module.setDataLayout(machine.createDataLayout());
  module.setTargetTriple(machine.getTargetTriple());
  std::string complaint;
  if (llvm::raw_string_ostream stream(complaint); llvm::verifyModule(module, &stream))
    bug("the generated LLVM IR is invalid: {}", complaint.substr(0, complaint.find('\n')));

  llvm::BumpPtrAllocator arena;
  llvm::StringSaver strings(arena);
  llvm::TargetLibraryInfoImpl libraries(machine.getTargetTriple());
  libraries.addVectorizableFunctions(vector_functions(machine, runs_here, strings));

  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager calls;
  llvm::ModuleAnalysisManager modules;
  functions.registerPass([&] { return llvm::TargetLibraryAnalysis(libraries); });
  llvm::PipelineTuningOptions tuning;
  // Interleaving by the vectoriser is unrolling enough.
  tuning.LoopUnrolling = false;
  llvm::PassInstrumentationCallbacks callbacks;
  llvm::OptNoneInstrumentation skipping(false);
  skipping.registerCallbacks(callbacks);
  llvm::PassBuilder passes(&machine, tuning, std::nullopt, &callbacks);
  // A guard that holds for a whole line, as in a gather of rows, would otherwise mask each load.
  passes.registerScalarOptimizerLateEPCallback([](llvm::FunctionPassManager& manager, llvm::OptimizationLevel) {
    manager.addPass(llvm::createFunctionToLoopPassAdaptor(llvm::SimpleLoopUnswitchPass(/*NonTrivial=*/true)));
  });
  passes.registerVectorizerStartEPCallback([](llvm::FunctionPassManager& manager, llvm::OptimizationLevel) {
    manager.addPass(llvm::createFunctionToLoopPassAdaptor(HoistDivisions()));
  });
  passes.registerModuleAnalyses(modules);
  passes.registerCGSCCAnalyses(calls);
  passes.registerFunctionAnalyses(functions);
  passes.registerLoopAnalyses(loops);
  passes.crossRegisterProxies(loops, functions, calls, modules);
  passes.buildPerModuleDefaultPipeline(llvm::OptimizationLevel::O2).run(module, modules);
}

llvm::orc::JITTargetMachineBuilder describe_target(std::string_view processor) {
  [[maybe_unused]] static const bool failed =
      llvm::InitializeNativeTarget() || llvm::InitializeNativeTargetAsmPrinter();
  llvm::orc::JITTargetMachineBuilder target = checked(llvm::orc::JITTargetMachineBuilder::detectHost());
  // Multiply-adds are contracted only where the IR says that they may be.
  target.getOptions().AllowFPOpFusion = llvm::FPOpFusion::Strict;
  if (processor == this_processor) return target;

  const llvm::Triple& triple = target.getTargetTriple();
  const bool is_x86 = triple.getArch() == llvm::Triple::x86_64;
  const std::string name(!processor.empty() ? processor : is_x86 ? "x86-64-v2" : "generic");
  std::string ignored;
  const auto features_of = [&](const std::string& cpu) {
    return std::unique_ptr<llvm::MCSubtargetInfo>(
        llvm::TargetRegistry::lookupTarget(triple, ignored)->createMCSubtargetInfo(triple.str(), cpu, ""));
  };
  if (!features_of("")->isCPUStringValid(name) || (is_x86 && !features_of(name)->checkFeatures("+64bit")))
    throw Error("'{}' is no {} processor that LLVM knows", name, triple.getArchName().str())
        .hint(is_x86 ? "try native, x86-64-v3 or x86-64-v4" : "try native")
        .blame(Fault::Usage);
  target.setCPU(name).setFeatures("");
  return target;
}

// The good register allocator cannot be turned off for one function, and its cost grows faster than a function does.
llvm::CodeGenOptLevel effort_for(const scalar::Module& module) {
  const auto is_kernel = [](const scalar::Function& f) { return f.kind == scalar::Function::Kind::CpuKernel; };
  const bool needs_haste = std::ranges::any_of(module.functions, is_too_long_to_optimise);
  return needs_haste && std::ranges::none_of(module.functions, is_kernel) ? llvm::CodeGenOptLevel::None
                                                                          : llvm::CodeGenOptLevel::Default;
}

void write_object(scalar::Module& module, std::string_view processor, llvm::raw_pwrite_stream& stream) {
  const auto machine = checked(describe_target(processor)
                                   .setCodeGenOptLevel(effort_for(module))
                                   .setRelocationModel(llvm::Reloc::PIC_)
                                   .setCodeModel(llvm::CodeModel::Small)
                                   .createTargetMachine());
  llvm::LLVMContext context;
  const std::unique_ptr<llvm::Module> code = to_llvm(module, context);
  optimise(*code, *machine, processor == this_processor);
  llvm::legacy::PassManager emission;
  if (machine->addPassesToEmitFile(emission, stream, nullptr, llvm::CodeGenFileType::ObjectFile))
    bug("LLVM cannot write object files");
  emission.run(*code);
}

}  // namespace

std::string compile_object(scalar::Module& module, std::string_view processor) {
  llvm::SmallString<0> object;
  llvm::raw_svector_ostream stream(object);
  write_object(module, processor, stream);
  return object.str().str();
}

std::shared_ptr<const void> load(std::string object, const std::string& accessor) {
  auto file = llvm::MemoryBuffer::getMemBufferCopy(std::exchange(object, {}));
  const std::shared_ptr<llvm::orc::LLJIT> jit = checked(llvm::orc::LLJITBuilder().create());
  if (vector_math_library() != nullptr)
    jit->getMainJITDylib().addGenerator(
        checked(llvm::orc::DynamicLibrarySearchGenerator::Load(vector_math_soname, '\0')));
  check(jit->addObjectFile(std::move(file)));
  return {jit, checked(jit->lookup(accessor)).toPtr<const void*()>()()};
}

std::string llvm_version() { return LLVM_VERSION_STRING; }

}  // namespace ingot::codegen::host
