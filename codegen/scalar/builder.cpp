#include "codegen/scalar/builder.h"

#include <algorithm>
#include <bit>

#include "ir/size.h"

namespace ingot::scalar {
namespace {

bool is_comparison(Code code) { return code >= Code::Equal && code <= Code::LessEqual; }

std::optional<Integer> fold_integers(Code code, Integer a, Integer b) {
  switch (code) {
    case Code::Add: return a + b;
    case Code::Subtract: return a - b;
    case Code::Multiply: return static_cast<uint64_t>(a) * static_cast<uint64_t>(b);
    case Code::Divide: return b == 0 ? std::nullopt : std::optional(a / b);
    case Code::Remainder: return b == 0 ? std::nullopt : std::optional(a % b);
    case Code::And: return a & b;
    case Code::Or: return a | b;
    case Code::Xor: return a ^ b;
    case Code::ShiftLeft: return static_cast<uint64_t>(a) << static_cast<int>(b & 63);
    case Code::ShiftRight: return a >> static_cast<int>(b & 63);
    case Code::Minimum: return std::min(a, b);
    case Code::Maximum: return std::max(a, b);
    case Code::Equal: return a == b ? 1 : 0;
    case Code::NotEqual: return a != b ? 1 : 0;
    case Code::Less: return a < b ? 1 : 0;
    case Code::LessEqual: return a <= b ? 1 : 0;
    default: bug("no binary operation");
  }
}

// `x` combined with a constant that leaves it alone or decides the result; null for any other.
Expr fold_identity(Code code, Expr x, Expr constant, bool is_right) {
  const std::optional<Integer> c = constant.constant();
  const bool is_true = c == 1 && x.dtype() == DType::Bool;
  const bool shifts = code == Code::Subtract || code == Code::ShiftLeft || code == Code::ShiftRight;
  if (c == 0 && (code == Code::Add || code == Code::Or || code == Code::Xor || (is_right && shifts))) return x;
  if (c == 1 && (code == Code::Multiply || (is_right && code == Code::Divide))) return x;
  if (c == 0 && (code == Code::Multiply || code == Code::And)) return constant;
  if (is_true && code == Code::And) return x;
  return is_true && code == Code::Or ? constant : Expr();
}

std::pair<Expr, Expr> typed(const Operand& a, const Operand& b) {
  const Expr model = a.expr ? a.expr : b.expr;
  const auto resolve = [&](const Operand& x) {
    return x.expr ? x.expr : model.builder().constant(x.number, model.dtype());
  };
  const std::pair both{resolve(a), resolve(b)};
  if (both.first->type != both.second->type)
    bug("an operation mixes {} and {}", both.first.dtype(), both.second.dtype());
  return both;
}

size_t hash_of(const Instruction& instruction) {
  size_t hash =
      combine_hashes(static_cast<size_t>(instruction.code), std::bit_cast<size_t>(to_double(instruction.literal)));
  for (const Instruction* operand : instruction.operands) hash = combine_hashes(hash, operand->id);
  return hash;
}

bool same(const Instruction& a, const Instruction& b) {
  return a.code == b.code && a.type == b.type && a.operands == b.operands && a.text == b.text && a.flags == b.flags &&
         identical(a.literal, b.literal);
}

}  // namespace

std::optional<Integer> Expr::constant() const {
  const Integer* whole = instruction_->code == Code::Constant ? std::get_if<Integer>(&instruction_->literal) : nullptr;
  return whole != nullptr ? std::optional(*whole) : std::nullopt;
}

Expr Expr::operand(size_t position) const {
  return {*builder_, builder_->function().instructions[instruction_->operands[position]->id]};
}

Expr Expr::named(std::string name) const {
  if (instruction_->name.empty()) instruction_->name = std::move(name);
  return *this;
}

Expr binary(Code code, const Operand& a, const Operand& b, Flags flags) {
  const auto [left, right] = typed(a, b);
  Builder& builder = left.builder();
  const DType dtype = is_comparison(code) ? DType::Bool : left.dtype();
  if (left.constant() && right.constant())
    if (const auto folded = fold_integers(code, *left.constant(), *right.constant()))
      return builder.constant(*folded, dtype);
  if (const Expr simpler = fold_identity(code, left, right, true)) return simpler;
  if (const Expr simpler = fold_identity(code, right, left, false)) return simpler;
  if ((code == Code::And || code == Code::Or) && left.instruction() == right.instruction()) return left;
  return builder.add(code, {dtype}, {left, right}, {.flags = flags});
}

Expr operator-(Expr x) { return x.constant() ? 0 - x : x.builder().add(Code::Negate, x->type, {x}); }

Expr operator~(Expr x) {
  Builder& builder = x.builder();
  // NaN keeps the order of floats from being negated like this.
  const bool is_exact = is_comparison(x->code) && !is_float(x->operands[0]->type.element);
  if (is_exact) {
    const Expr a(builder, builder.function().instructions[x->operands[0]->id]);
    const Expr b(builder, builder.function().instructions[x->operands[1]->id]);
    if (x->code == Code::Less || x->code == Code::LessEqual) return x->code == Code::Less ? b <= a : b < a;
    return x->code == Code::Equal ? not_equal(a, b) : equal(a, b);
  }
  if (!x.constant()) return builder.add(Code::Not, x->type, {x});
  return builder.constant(x.dtype() == DType::Bool ? 1 - *x.constant() : ~*x.constant(), x.dtype());
}

Expr select(Expr condition, const Operand& a, const Operand& b) {
  const auto [if_true, if_false] = typed(a, b);
  if (condition.constant()) return condition.constant() == 0 ? if_false : if_true;
  if (if_true.instruction() == if_false.instruction()) return if_true;
  return condition.builder().add(Code::Select, if_true->type, {condition, if_true, if_false});
}

Expr convert(Expr x, DType dtype) {
  if (dtype == DType::Bool && x.dtype() != dtype) return not_equal(x, 0);
  return convert(x, Type{dtype});
}

Expr convert(Expr x, const Type& type) {
  if (x->type == type) return x;
  if (x->code == Code::Constant && !type.is_pointer) return x.builder().constant(x->literal, type.element);
  return x.builder().add(Code::Convert, type, {x});
}

Expr bitcast(Expr x) {
  const DType other = *find_dtype(is_float(x.dtype()) ? Category::Unsigned : Category::Float, byte_size(x.dtype()));
  return x.builder().add(Code::Bitcast, {other}, {x});
}

Expr to_bits(Expr x, DType word) { return convert(is_float(x.dtype()) ? bitcast(x) : x, word); }

Expr from_bits(Expr word, DType dtype) {
  return is_float(dtype) ? bitcast(convert(word, *find_dtype(Category::Unsigned, byte_size(dtype))))
                         : convert(word, dtype);
}

Expr math(std::string_view function, std::vector<Expr> arguments) {
  const Expr first = arguments[0];
  return first.builder().add(Code::Math, first->type, arguments,
                             {.text = text("{}{}", function, first.dtype() == DType::F32 ? "f" : "")});
}

Expr Variable::get() const { return declaration_.builder().add(Code::Get, declaration_->type, {declaration_}); }
void Variable::set(Expr value) const {
  declaration_.builder().add(Code::Set, {}, {declaration_, typed(declaration_, value).second});
}

Instruction& Builder::create(Instruction instruction) {
  instruction.id = static_cast<int>(function_.instructions.size());
  instruction.location = here_;
  return function_.instructions.emplace_back(std::move(instruction));
}

Expr Builder::add(Code code, const Type& type, const std::vector<Expr>& operands, Instruction details) {
  details.code = code;
  details.type = type;
  for (const Expr operand : operands) details.operands.push_back(operand.instruction());
  const bool is_repeatable = (code <= Code::Extract && code != Code::Parameter) || details.flags.is_stable;
  const size_t hash = hash_of(details);
  if (is_repeatable)
    for (auto [entry, end] = available_.equal_range(hash); entry != end; ++entry)
      if (same(*entry->second, details)) return {*this, *entry->second};

  Instruction& instruction = create(std::move(details));
  // Constants, parameters and symbols belong to no block.
  const bool is_in_block = code > Code::Symbol;
  if (is_in_block) blocks_.back()->push_back(&instruction);
  if (is_repeatable) available_.emplace(hash, &instruction);
  if (is_repeatable && is_in_block) scoped_.emplace_back(hash, &instruction);
  return {*this, instruction};
}

Expr Builder::constant(const Literal& value, DType dtype) {
  return add(Code::Constant, {dtype}, {}, {.literal = ingot::convert(value, dtype)});
}

Expr Builder::parameter(std::string name, const Type& type) {
  const Expr parameter = add(Code::Parameter, type, {}).named(std::move(name));
  function_.parameters.push_back(parameter.instruction());
  return parameter;
}

Expr Builder::symbol(std::string name, const Type& type) {
  return add(Code::Symbol, type, {}, {.text = std::move(name)});
}

Variable Builder::variable(std::string name, Expr first) {
  return Variable(add(Code::Variable, first->type, {first}).named(std::move(name)));
}

Expr Builder::array(std::string name, DType element, int64_t count, Flags flags) {
  Instruction& array = create({.code = Code::Array,
                               .type = Type::pointer(element),
                               .literal = Integer{count},
                               .flags = flags,
                               .name = std::move(name)});
  array.location = {};
  Block& top = function_.body;
  top.insert(std::ranges::find_if(top, [](const Instruction* other) { return other->code != Code::Array; }), &array);
  return {*this, array};
}

Expr Builder::pooled_array(std::string name, DType element, int64_t count, int64_t offset, Flags flags) {
  flags.is_pooled = true;
  const Expr pooled = array(std::move(name), element, count, flags);
  function_.instructions[pooled->id].offset = offset;
  return pooled;
}

void Builder::reserve(Expr array, int64_t count) {
  function_.instructions[array->id].literal = Integer{std::max(array->integer(), count)};
}

std::vector<Expr> Builder::load_lanes(Expr pointer, Expr index, int lanes, Expr guard, Flags flags) {
  std::vector<Expr> operands{pointer, index};
  if (guard && guard.constant() != 1) operands.push_back(guard);
  const Expr loaded = add(Code::Load, {pointer.dtype(), lanes}, operands, {.flags = flags});
  if (lanes == 1) return {loaded};
  std::vector<Expr> values;
  values.reserve(lanes);
  for (int lane = 0; lane < lanes; ++lane)
    values.push_back(add(Code::Extract, {pointer.dtype()}, {loaded}, {.literal = Integer{lane}}));
  return values;
}

void Builder::store(Expr pointer, Expr index, const std::vector<Expr>& lanes) {
  std::vector<Expr> operands{pointer, index};
  for (const Expr lane : lanes) {
    if (lane.dtype() != pointer.dtype()) bug("a store puts {} into {}", lane.dtype(), pointer.dtype());
    operands.push_back(lane);
  }
  add(Code::Store, {}, operands);
}

void Builder::build_into(Block& block, const Body& body) {
  const size_t outer_count = scoped_.size();
  blocks_.push_back(&block);
  body();
  blocks_.pop_back();
  for (; scoped_.size() > outer_count; scoped_.pop_back()) {
    const auto [first, last] = available_.equal_range(scoped_.back().first);
    available_.erase(
        std::find_if(first, last, [&](const auto& entry) { return entry.second == scoped_.back().second; }));
  }
}

void Builder::when(Expr condition, const Body& body, const Body& otherwise, Flags flags) {
  if (const std::optional<Integer> known = condition.constant()) {
    if (const Body& taken = known == 0 ? otherwise : body) taken();
    return;
  }
  Instruction& branch = function_.instructions[add(Code::If, {}, {condition}, {.flags = flags})->id];
  build_into(branch.body, body);
  if (otherwise) build_into(branch.otherwise, otherwise);
}

void Builder::loop(std::string name, Expr begin, Expr end, Expr step, const std::function<void(Expr)>& body,
                   Flags flags) {
  if (!flags.may_break && begin.constant() && end.constant() && step.constant() &&
      *begin.constant() + *step.constant() >= *end.constant()) {
    if (*begin.constant() < *end.constant()) body(begin);
    return;
  }
  const Expr counter =
      add(Code::For, begin->type, {begin, typed(begin, end).second, typed(begin, step).second}, {.flags = flags})
          .named(std::move(name));
  build_into(function_.instructions[counter->id].body, [&] { body(counter); });
}

void Builder::break_if(Expr condition) {
  when(condition, [&] { add(Code::Break, {}, {}); });
}

void Builder::leave(Expr value) { add(Code::Return, {}, value ? std::vector{value} : std::vector<Expr>()); }

Expr Builder::call(std::string function, const std::vector<Expr>& arguments, DType result) {
  return add(Code::Call, {result}, arguments, {.text = std::move(function)});
}

}  // namespace ingot::scalar
