#include "codegen/host/llvm_ir.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include <cmath>

#include "codegen/host/late_globals.h"

namespace ingot::codegen::host {
namespace {

using scalar::Code;
using scalar::Global;
using scalar::Instruction;
using Kind = scalar::Function::Kind;

llvm::Type* type_of(const scalar::Type& type, llvm::LLVMContext& context) {
  if (type.is_pointer) return llvm::PointerType::getUnqual(context);
  if (is_float(type.element))
    return type.element == DType::F32 ? llvm::Type::getFloatTy(context) : llvm::Type::getDoubleTy(context);
  return llvm::Type::getIntNTy(context, type.element == DType::Bool ? 1 : bit_size(type.element));
}

class FunctionEmitter {
 public:
  FunctionEmitter(const scalar::Function& source, llvm::Function& function)
      : source_(source), function_(function), ir_(llvm::BasicBlock::Create(function.getContext(), "", &function)) {}

  void emit() {
    for (size_t i = 0; i < source_.parameters.size(); ++i) values_[source_.parameters[i]->id] = function_.getArg(i);
    emit(source_.body);
    source_.result ? static_cast<void>(ir_.CreateUnreachable()) : static_cast<void>(ir_.CreateRetVoid());
  }

 private:
  llvm::Type* type(const scalar::Type& type) const { return type_of(type, function_.getContext()); }
  llvm::BasicBlock* new_block() { return llvm::BasicBlock::Create(function_.getContext(), "", &function_); }

  llvm::Value* value(const Instruction* instruction) {
    if (instruction->code == Code::Symbol) return function_.getParent()->getNamedValue(instruction->text);
    if (instruction->code != Code::Constant) return values_[instruction->id];
    if (is_float(instruction->type.element))
      return llvm::ConstantFP::get(type(instruction->type), to_double(instruction->literal));
    return llvm::ConstantInt::get(type(instruction->type), static_cast<uint64_t>(instruction->integer()),
                                  is_signed(instruction->type.element));
  }

  llvm::Value* allocate(llvm::Type* element, int64_t count = 1) {
    llvm::IRBuilder<> entry(&function_.getEntryBlock(), function_.getEntryBlock().begin());
    return entry.CreateAlloca(count == 1 ? element : llvm::ArrayType::get(element, count));
  }

  void emit(const scalar::Block& block) {
    for (const Instruction* instruction : block) {
      llvm::FastMathFlags flags;
      flags.setAllowContract(source_.kind == Kind::CpuKernel);
      flags.setAllowReassoc(instruction->flags.any_order);
      ir_.setFastMathFlags(flags);
      std::vector<llvm::Value*> operands;
      operands.reserve(instruction->operands.size());
      for (const Instruction* operand : instruction->operands) operands.push_back(value(operand));
      values_[instruction->id] =
          instruction->code < Code::Variable ? compute(*instruction, operands) : perform(*instruction, operands);
    }
  }

  llvm::Value* compute(const Instruction& instruction, const std::vector<llvm::Value*>& operands) {
    llvm::Value* a = operands.front();
    llvm::Value* b = operands.back();
    const DType dtype = instruction.operands[0]->type.element;
    const bool real = is_float(dtype);
    const bool sign = is_signed(dtype);
    const auto pick = [&](auto for_floats, auto for_signed, auto for_unsigned) {
      return real ? for_floats : sign ? for_signed : for_unsigned;
    };
    using Compare = llvm::CmpInst;
    namespace intrinsic = llvm::Intrinsic;
    switch (instruction.code) {
      case Code::Add: return real ? ir_.CreateFAdd(a, b) : ir_.CreateAdd(a, b, "", false, promises_no_overflow(dtype));
      case Code::Subtract:
        return real ? ir_.CreateFSub(a, b) : ir_.CreateSub(a, b, "", false, promises_no_overflow(dtype));
      case Code::Multiply:
        return real ? ir_.CreateFMul(a, b) : ir_.CreateMul(a, b, "", false, promises_no_overflow(dtype));
      case Code::Divide: return real ? ir_.CreateFDiv(a, b) : whole_quotient(a, b, sign);
      case Code::Remainder: return ir_.CreateSub(a, ir_.CreateMul(whole_quotient(a, b, sign), b));
      case Code::Negate: return real ? ir_.CreateFNeg(a) : ir_.CreateNeg(a);
      case Code::And: return ir_.CreateAnd(a, b);
      case Code::Or: return ir_.CreateOr(a, b);
      case Code::Xor: return ir_.CreateXor(a, b);
      case Code::Not: return ir_.CreateNot(a);
      case Code::ShiftLeft: return ir_.CreateShl(a, b);
      case Code::ShiftRight: return sign ? ir_.CreateAShr(a, b) : ir_.CreateLShr(a, b);
      case Code::BitWidth:
        return ir_.CreateSub(ir_.getInt64(64), ir_.CreateBinaryIntrinsic(intrinsic::ctlz, a, ir_.getFalse()));
      case Code::Minimum:
        return ir_.CreateBinaryIntrinsic(pick(intrinsic::minimum, intrinsic::smin, intrinsic::umin), a, b);
      case Code::Maximum:
        return ir_.CreateBinaryIntrinsic(pick(intrinsic::maximum, intrinsic::smax, intrinsic::umax), a, b);
      case Code::Equal: return ir_.CreateCmp(real ? Compare::FCMP_OEQ : Compare::ICMP_EQ, a, b);
      case Code::NotEqual: return ir_.CreateCmp(real ? Compare::FCMP_UNE : Compare::ICMP_NE, a, b);
      case Code::Less: return ir_.CreateCmp(pick(Compare::FCMP_OLT, Compare::ICMP_SLT, Compare::ICMP_ULT), a, b);
      case Code::LessEqual: return ir_.CreateCmp(pick(Compare::FCMP_OLE, Compare::ICMP_SLE, Compare::ICMP_ULE), a, b);
      case Code::Select: return ir_.CreateSelect(a, operands[1], b);
      case Code::Bitcast: return ir_.CreateBitCast(a, type(instruction.type));
      case Code::Convert: return convert(a, dtype, instruction.type);
      case Code::Math: return math(instruction.text, operands);
      default: bug("the CPU has no packed loads");
    }
  }

  // The host program computes with sizes before it has checked them, and there an overflow must merely wrap.
  bool promises_no_overflow(DType dtype) const { return is_signed(dtype) && source_.kind == Kind::CpuKernel; }

  llvm::Value* cast(llvm::Value* x, bool had_sign, llvm::Type* to, bool has_sign) {
    return ir_.CreateCast(llvm::CastInst::getCastOpcode(x, had_sign, to, has_sign), x, to);
  }

  // Vector units divide only floats. One that holds both integers exactly cannot round up to a whole quotient.
  llvm::Value* whole_quotient(llvm::Value* a, llvm::Value* b, bool sign) {
    const unsigned bits = a->getType()->getIntegerBitWidth();
    if (bits > 32 || llvm::isa<llvm::Constant>(b)) return sign ? ir_.CreateSDiv(a, b) : ir_.CreateUDiv(a, b);
    llvm::Type* real = bits < 32 ? ir_.getFloatTy() : ir_.getDoubleTy();
    return cast(ir_.CreateFDiv(cast(a, sign, real, true), cast(b, sign, real, true)), true, a->getType(), sign);
  }

  // A plain conversion of a float that is out of range would be undefined, and LLVM's saturating one is not vectorised.
  llvm::Value* saturated(llvm::Value* x, llvm::Type* to, bool sign) {
    const auto limit = [&](double value) { return llvm::ConstantFP::get(x->getType(), value); };
    const unsigned bits = to->getIntegerBitWidth();
    const double beyond = std::ldexp(1, static_cast<int>(bits) - (sign ? 1 : 0));
    llvm::Value* highest = ir_.getInt(sign ? llvm::APInt::getSignedMaxValue(bits) : llvm::APInt::getMaxValue(bits));
    llvm::Value* least = limit(sign ? -beyond : 0);
    llvm::Value* raised = ir_.CreateSelect(ir_.CreateFCmpOGT(x, least), x, least);
    if (sign) raised = ir_.CreateSelect(ir_.CreateFCmpUNO(x, x), limit(0), raised);
    return ir_.CreateSelect(ir_.CreateFCmpOGE(x, limit(beyond)), highest, cast(raised, true, to, sign));
  }

  llvm::Value* convert(llvm::Value* x, DType from, const scalar::Type& to) {
    if (x->getType()->isFloatingPointTy() && is_integer(to.element))
      return saturated(x, type(to), is_signed(to.element));
    if (x->getType()->isPointerTy() && to.is_pointer) return x;
    return cast(x, is_signed(from), type(to), is_signed(to.element));
  }

  llvm::Value* math(const std::string& name, const std::vector<llvm::Value*>& arguments) {
    llvm::Type* result = arguments[0]->getType();
    const std::vector<llvm::Type*> parameters(arguments.size(), result);
    llvm::FunctionCallee callee =
        function_.getParent()->getOrInsertFunction(name, llvm::FunctionType::get(result, parameters, false));
    // Nobody reads errno, and without it these are pure, which lets them be vectorised.
    auto* declaration = llvm::cast<llvm::Function>(callee.getCallee());
    declaration->setDoesNotAccessMemory();
    declaration->setDoesNotThrow();
    declaration->setWillReturn();
    declaration->setSpeculatable();
    return ir_.CreateCall(callee, arguments);
  }

  llvm::Value* perform(const Instruction& instruction, const std::vector<llvm::Value*>& operands) {
    const auto element = [&] {
      return ir_.CreateGEP(type({instruction.operands[0]->type.element}), operands[0], operands[1]);
    };
    switch (instruction.code) {
      case Code::Variable: {
        llvm::Value* variable = allocate(type(instruction.type));
        ir_.CreateStore(operands[0], variable);
        return variable;
      }
      case Code::Get: return ir_.CreateLoad(type(instruction.type), operands[0]);
      case Code::Set: return ir_.CreateStore(operands[1], operands[0]);
      case Code::Array: return allocate(type({instruction.type.element}), instruction.integer());
      case Code::Load: return load(type(instruction.type), element(), operands.size() > 2 ? operands[2] : nullptr);
      case Code::Store: return ir_.CreateStore(operands[2], element());
      case Code::AtomicMin:
        return ir_.CreateAtomicRMW(llvm::AtomicRMWInst::UMin, operands[0], operands[1], {},
                                   llvm::AtomicOrdering::Monotonic);
      case Code::If:
        branch(operands[0], [&] { emit(instruction.body); }, [&] { emit(instruction.otherwise); });
        return nullptr;
      case Code::For: loop(instruction, operands); return nullptr;
      case Code::Break:
        ir_.CreateBr(loop_ends_.back());
        ir_.SetInsertPoint(new_block());
        return nullptr;
      case Code::Return:
        operands.empty() ? ir_.CreateRetVoid() : ir_.CreateRet(operands[0]);
        ir_.SetInsertPoint(new_block());
        return nullptr;
      case Code::Call: return ir_.CreateCall(function_.getParent()->getFunction(instruction.text), operands);
      case Code::CallRuntime: return call_runtime(instruction, operands);
      case Code::Comment: return nullptr;
      default: bug("the CPU has no barriers");
    }
  }

  llvm::Value* load(llvm::Type* loaded, llvm::Value* address, llvm::Value* guard) {
    if (guard == nullptr) return ir_.CreateLoad(loaded, address);
    llvm::Value* slot = allocate(loaded);
    branch(
        guard, [&] { ir_.CreateStore(ir_.CreateLoad(loaded, address), slot); },
        [&] { ir_.CreateStore(llvm::Constant::getNullValue(loaded), slot); });
    return ir_.CreateLoad(loaded, slot);
  }

  void branch(llvm::Value* condition, llvm::function_ref<void()> if_true, llvm::function_ref<void()> if_false) {
    llvm::BasicBlock* yes = new_block();
    llvm::BasicBlock* no = new_block();
    llvm::BasicBlock* after = new_block();
    ir_.CreateCondBr(condition, yes, no);
    for (const auto& [block, body] : {std::pair(yes, if_true), std::pair(no, if_false)}) {
      ir_.SetInsertPoint(block);
      body();
      ir_.CreateBr(after);
    }
    ir_.SetInsertPoint(after);
  }

  void loop(const Instruction& loop, const std::vector<llvm::Value*>& bounds) {
    llvm::BasicBlock* before = ir_.GetInsertBlock();
    llvm::BasicBlock* head = new_block();
    llvm::BasicBlock* body = new_block();
    llvm::BasicBlock* after = new_block();
    ir_.CreateBr(head);
    ir_.SetInsertPoint(head);
    llvm::PHINode* counter = ir_.CreatePHI(type(loop.type), 2);
    values_[loop.id] = counter;
    counter->addIncoming(bounds[0], before);
    ir_.CreateCondBr(ir_.CreateICmpSLT(counter, bounds[1]), body, after);
    ir_.SetInsertPoint(body);
    loop_ends_.push_back(after);
    emit(loop.body);
    loop_ends_.pop_back();
    counter->addIncoming(ir_.CreateNSWAdd(counter, bounds[2]), ir_.GetInsertBlock());
    llvm::Instruction* latch = ir_.CreateBr(head);
    if (loop.flags.any_order && ir_.GetInsertBlock() == body) mark_independent(*latch);
    ir_.SetInsertPoint(after);
  }

  // Of a loop of one block. LLVM would test at run time whether its accesses overlap, or not vectorise it if it is
  // short.
  void mark_independent(llvm::Instruction& latch) const {
    llvm::LLVMContext& context = function_.getContext();
    llvm::MDNode* group = llvm::MDNode::getDistinct(context, {});
    for (llvm::Instruction& instruction : *latch.getParent())
      if (instruction.mayReadOrWriteMemory()) instruction.setMetadata(llvm::LLVMContext::MD_access_group, group);
    llvm::MDNode* hint =
        llvm::MDNode::get(context, {llvm::MDString::get(context, "llvm.loop.parallel_accesses"), group});
    llvm::MDNode* identity = llvm::MDNode::getDistinct(context, {nullptr, hint});
    identity->replaceOperandWith(0, identity);
    latch.setMetadata(llvm::LLVMContext::MD_loop, identity);
  }

  llvm::Value* call_runtime(const Instruction& call, const std::vector<llvm::Value*>& operands) {
    const std::vector<llvm::Value*> arguments(operands.begin() + 1, operands.end());
    std::vector<llvm::Type*> parameters;
    parameters.reserve(arguments.size());
    for (const llvm::Value* argument : arguments) parameters.push_back(argument->getType());
    llvm::Value* member =
        ir_.CreateLoad(ir_.getPtrTy(), ir_.CreateConstGEP1_64(ir_.getInt8Ty(), operands[0], call.integer()));
    return ir_.CreateCall(llvm::FunctionType::get(type(call.type), parameters, false), member, arguments);
  }

  const scalar::Function& source_;
  llvm::Function& function_;
  llvm::IRBuilder<> ir_;
  std::vector<llvm::Value*> values_{source_.instructions.size()};
  std::vector<llvm::BasicBlock*> loop_ends_;
};

llvm::Function* declare(const scalar::Function& source, llvm::Module& module) {
  llvm::LLVMContext& context = module.getContext();
  std::vector<llvm::Type*> parameters;
  parameters.reserve(source.parameters.size());
  for (const Instruction* parameter : source.parameters) parameters.push_back(type_of(parameter->type, context));
  auto* type = llvm::FunctionType::get(
      source.result ? type_of(*source.result, context) : llvm::Type::getVoidTy(context), parameters, false);
  const auto linkage =
      source.kind == Kind::Exported ? llvm::Function::ExternalLinkage : llvm::Function::InternalLinkage;
  llvm::Function* function = llvm::Function::Create(type, linkage, source.name, module);
  function->setDoesNotThrow();
  if (is_too_long_to_optimise(source)) {
    function->addFnAttr(llvm::Attribute::OptimizeNone);
    function->addFnAttr(llvm::Attribute::NoInline);
    return function;
  }
  if (source.kind != Kind::CpuKernel || source.is_fallback) function->addFnAttr(llvm::Attribute::OptimizeForSize);
  if (source.kind != Kind::CpuKernel) return function;
  function->addFnAttr(llvm::Attribute::NoInline);
  for (llvm::Argument& argument : function->args())
    if (argument.getType()->isPointerTy()) argument.addAttr(llvm::Attribute::NoAlias);
  return function;
}

llvm::GlobalVariable* add_constant(llvm::Module& module, llvm::Type* type, llvm::Constant* contents,
                                   const std::string& name) {
  return new llvm::GlobalVariable(module, type, true, llvm::GlobalValue::PrivateLinkage, contents, name);
}

llvm::Type* type_of(const Global& global, llvm::LLVMContext& context) {
  if (global.kind == Global::Kind::Bytes)
    return llvm::ArrayType::get(llvm::Type::getInt8Ty(context), global.bytes.size() + 1);
  std::vector<llvm::Type*> fields;
  fields.reserve(global.fields.size());
  for (const Global::Field& field : global.fields)
    fields.push_back(type_of({.is_pointer = !std::holds_alternative<int64_t>(field)}, context));
  return llvm::StructType::get(context, fields);
}

void declare(const Global& global, llvm::Module& module) {
  llvm::Type* type = type_of(global, module.getContext());
  llvm::GlobalVariable* variable = add_constant(module, type, llvm::Constant::getNullValue(type), global.name);
  if (global.kind == Global::Kind::Bytes) variable->setAlignment(llvm::Align(16));
  if (!global.is_late && global.kind != Global::Kind::Bytes) return;
  variable->setSection(section_of_late(global));
  variable->setExternallyInitialized(true);
}

llvm::Constant* field_value(const Global::Field& field, llvm::Module& module) {
  llvm::LLVMContext& context = module.getContext();
  if (const auto* number = std::get_if<int64_t>(&field))
    return llvm::ConstantInt::getSigned(llvm::Type::getInt64Ty(context), *number);
  if (const auto* string = std::get_if<std::string>(&field)) {
    llvm::Constant* letters = llvm::ConstantDataArray::getString(context, *string);
    return add_constant(module, letters->getType(), letters, "");
  }
  const std::string& symbol = std::get<Global::Address>(field).symbol;
  if (symbol.empty()) return llvm::ConstantPointerNull::get(llvm::PointerType::getUnqual(context));
  return module.getNamedValue(symbol);
}

}  // namespace

bool is_too_long_to_optimise(const scalar::Function& function) {
  constexpr size_t longest_optimised = 20000;
  return function.kind != Kind::CpuKernel && function.instructions.size() > longest_optimised;
}

std::unique_ptr<llvm::Module> to_llvm(scalar::Module& module, llvm::LLVMContext& context) {
  auto result = std::make_unique<llvm::Module>("ingot", context);
  for (const Global& global : module.globals) declare(global, *result);
  for (; !module.functions.empty(); module.functions.pop_front())
    FunctionEmitter(module.functions.front(), *declare(module.functions.front(), *result)).emit();
  for (const Global& global : module.globals) {
    if (global.kind == Global::Kind::Bytes) continue;
    std::vector<llvm::Constant*> fields;
    fields.reserve(global.fields.size());
    for (const Global::Field& field : global.fields) fields.push_back(field_value(field, *result));
    result->getNamedGlobal(global.name)->setInitializer(llvm::ConstantStruct::getAnon(context, fields));
  }
  return result;
}

}  // namespace ingot::codegen::host
