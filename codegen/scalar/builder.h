// Writes Scalar IR with C++'s operators. It folds integer constants and computes nothing twice in a scope.
#pragma once

#include <functional>
#include <span>
#include <unordered_map>

#include "codegen/scalar/ir.h"

namespace ingot::scalar {

class Builder;

class Expr {
 public:
  Expr() = default;
  Expr(Builder& builder, Instruction& instruction) : builder_(&builder), instruction_(&instruction) {}

  explicit operator bool() const { return instruction_ != nullptr; }
  const Instruction* operator->() const { return instruction_; }
  const Instruction* instruction() const { return instruction_; }
  Builder& builder() const { return *builder_; }
  DType dtype() const { return instruction_->type.element; }
  Expr operand(size_t position) const;
  // Of an integer or a bool.
  std::optional<Integer> constant() const;
  // Gives it a name unless it has one.
  Expr named(std::string name) const;

 private:
  Builder* builder_ = nullptr;
  Instruction* instruction_ = nullptr;
};

// An expression, or a number that takes the type of the expression beside it.
struct Operand {
  // NOLINTBEGIN(google-explicit-constructor)
  Operand(Expr expr) : expr(expr) {}
  Operand(int number) : number(Integer{number}) {}
  Operand(int64_t number) : number(Integer{number}) {}
  Operand(unsigned number) : number(Integer{number}) {}
  Operand(double number) : number(number) {}
  // NOLINTEND(google-explicit-constructor)
  Expr expr;
  Literal number;
};

Expr binary(Code code, const Operand& a, const Operand& b, Flags flags = {});
inline Expr operator+(const Operand& a, const Operand& b) { return binary(Code::Add, a, b); }
inline Expr operator-(const Operand& a, const Operand& b) { return binary(Code::Subtract, a, b); }
inline Expr operator*(const Operand& a, const Operand& b) { return binary(Code::Multiply, a, b); }
inline Expr operator/(const Operand& a, const Operand& b) { return binary(Code::Divide, a, b); }
inline Expr operator%(const Operand& a, const Operand& b) { return binary(Code::Remainder, a, b); }
inline Expr operator&(const Operand& a, const Operand& b) { return binary(Code::And, a, b); }
inline Expr operator|(const Operand& a, const Operand& b) { return binary(Code::Or, a, b); }
inline Expr operator^(const Operand& a, const Operand& b) { return binary(Code::Xor, a, b); }
inline Expr operator<<(const Operand& a, const Operand& b) { return binary(Code::ShiftLeft, a, b); }
inline Expr operator>>(const Operand& a, const Operand& b) { return binary(Code::ShiftRight, a, b); }
inline Expr operator<(const Operand& a, const Operand& b) { return binary(Code::Less, a, b); }
inline Expr operator>(const Operand& a, const Operand& b) { return binary(Code::Less, b, a); }
inline Expr operator<=(const Operand& a, const Operand& b) { return binary(Code::LessEqual, a, b); }
inline Expr operator>=(const Operand& a, const Operand& b) { return binary(Code::LessEqual, b, a); }
inline Expr equal(const Operand& a, const Operand& b) { return binary(Code::Equal, a, b); }
inline Expr not_equal(const Operand& a, const Operand& b) { return binary(Code::NotEqual, a, b); }
inline Expr minimum(const Operand& a, const Operand& b) { return binary(Code::Minimum, a, b); }
inline Expr maximum(const Operand& a, const Operand& b) { return binary(Code::Maximum, a, b); }
inline Expr is_nan(Expr x) { return not_equal(x, x); }
Expr operator-(Expr x);
// Of a bool too.
Expr operator~(Expr x);
Expr select(Expr condition, const Operand& a, const Operand& b);
Expr convert(Expr x, DType dtype);
Expr convert(Expr x, const Type& type);
// Between a float and its bits.
Expr bitcast(Expr x);
// Any number in the low bits of an integer, and back.
Expr to_bits(Expr x, DType word);
Expr from_bits(Expr word, DType dtype);
// By its name for f64.
Expr math(std::string_view function, std::vector<Expr> arguments);

class Variable {
 public:
  explicit Variable(Expr declaration) : declaration_(declaration) {}
  Expr get() const;
  void set(Expr value) const;

 private:
  Expr declaration_;
};

class Builder {
 public:
  using Body = std::function<void()>;

  explicit Builder(Function& function) : function_(function), blocks_{&function.body} {}
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;

  Function& function() { return function_; }
  void move_to(Location location) { here_ = std::move(location); }

  Expr constant(const Literal& value, DType dtype);
  Expr integer(int64_t value, DType dtype = DType::I64) { return constant(Integer{value}, dtype); }
  Expr truth(bool holds) { return constant(Integer{holds}, DType::Bool); }
  Expr parameter(std::string name, const Type& type);
  Expr symbol(std::string name, const Type& type);
  Variable variable(std::string name, Expr first);
  // Declared at the top of the function, wherever it is asked for.
  Expr array(std::string name, DType element, int64_t count, Flags flags = {});

  Expr pooled_array(std::string name, DType element, int64_t count, int64_t offset, Flags flags);

  // Makes an array hold at least so many elements.
  void reserve(Expr array, int64_t count);

  // A null guard is always true.
  std::vector<Expr> load_lanes(Expr pointer, Expr index, int lanes, Expr guard, Flags flags);
  Expr load(Expr pointer, Expr index, Flags flags = {}) { return load_lanes(pointer, index, 1, {}, flags)[0]; }
  void store(Expr pointer, Expr index, const std::vector<Expr>& lanes);

  void when(Expr condition, const Body& body, const Body& otherwise = {}, Flags flags = {});
  void loop(std::string name, Expr begin, Expr end, Expr step, const std::function<void(Expr)>& body, Flags flags = {});
  // Out of the innermost loop, which needs `may_break`.
  void break_if(Expr condition);
  void leave(Expr value = {});
  Expr call(std::string function, const std::vector<Expr>& arguments, DType result = DType::I32);
  void barrier() { add(Code::Barrier, {}, {}); }
  void comment(std::string words) { add(Code::Comment, {}, {}, {.text = std::move(words)}); }

  // `details` gives the literal, text and flags.
  Expr add(Code code, const Type& type, const std::vector<Expr>& operands, Instruction details = {});

 private:
  Instruction& create(Instruction instruction);
  void build_into(Block& block, const Body& body);

  Function& function_;
  std::vector<Block*> blocks_;
  Location here_;
  std::unordered_multimap<size_t, Instruction*> available_;
  std::vector<std::pair<size_t, Instruction*>> scoped_;  // the entries of available_ that end with their blocks
};

}  // namespace ingot::scalar
