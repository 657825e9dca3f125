// What a function of the host program knows: the call's arguments, and all that follows from them.
#pragma once

#include "codegen/lower/sizes.h"
#include "codegen/lower/variant.h"

namespace ingot::codegen::host {

// Begins a `plan` or a `run` of ingot/module.h.
class Frame {
 public:
  Frame(scalar::Function& function, const Function& entry);

  Builder& builder() { return builder_; }
  // An axis of an argument as the caller gave it; results count on from the parameters.
  Expr given_size(int argument, int axis) { return word(first_words_[argument] + 1 + axis); }
  Expr address(int argument) { return word(first_words_[argument]); }
  // The parameter and axis that give a name of the signature its value; an `int` parameter has axis -1.
  std::pair<int, int> source_of(const std::string& size_name) const { return sources_.at(size_name); }

  Expr size(const Size& size) { return sizes_(size); }
  Expr is_nonnegative(const Size& size) { return sizes_.is_nonnegative(size); }
  Expr is_zero(const Size& size) { return sizes_.is_zero(size); }
  Number immediate(Value value);
  void define(const Size& variable, Expr value) { variables_[variable.atom()->name] = value; }
  void define_variables_of(const Variant& variant);
  void define_strides(const Buffer& parameter);
  // Runs `work` with the sizes and immediates of the body of this Region. What it defines does not outlast it.
  void within(Value region, const Function& body, const std::function<void()>& work);

  // A reusable array that holds these words until the next call for the same `name`.
  Expr words(const std::string& name, const std::vector<Expr>& values);
  // Calls the runtime with the context and these arguments, and gives its status.
  Expr call(const char* member, size_t offset, std::vector<Expr> arguments);
  void return_if_failed(Expr status);
  void finish();

 private:
  Expr word(int64_t position) { return builder_.load(frame_, builder_.integer(position), {.is_stable = true}); }
  void bind_size_names();
  Expr variable(const Atom& atom);
  Number compute(Value value);
  void compute_immediates();

  Builder builder_;
  const Function& entry_;
  const Function* current_ = &entry_;
  Expr runtime_, context_, frame_;
  SizeLowering sizes_;
  std::vector<int64_t> first_words_;
  std::map<std::string, std::pair<int, int>> sources_;
  std::map<std::string, Expr> variables_;
  std::map<Value, Number> immediates_;
  std::map<std::string, Expr> arrays_;
};

#define INGOT_RUNTIME_MEMBER(member) #member, offsetof(ingot_runtime, member)

}  // namespace ingot::codegen::host
