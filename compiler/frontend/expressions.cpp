// Expressions. Each evaluates its parts, then moves to its own place for what it does with them.
#include <algorithm>
#include <ranges>

#include "compiler/frontend/interpreter.h"
#include "compiler/frontend/operators.h"
#include "compiler/frontend/work.h"
#include "compiler/suggest.h"

namespace ingot::frontend {
namespace {

using syntax::Operator;

constexpr int deepest_evaluation = 20'000;

}  // namespace

Object Interpreter::evaluate(const syntax::Expression& expression) {
  take_step();
  if (++depth_ > deepest_evaluation)
    throw Error("expressions and calls are nested more than {} deep", deepest_evaluation);
  const auto visitor = [&](const auto& node) {
    if constexpr (requires { this->evaluate(node, expression.location); })
      return this->evaluate(node, expression.location);
    else
      return evaluate_atom(expression);
  };
  Object result = std::visit(visitor, expression.node);
  --depth_;
  if (const auto* string = result.get<Message>()) spend_work(string->pattern.size() / 32);
  return result;
}

Object Interpreter::evaluate_atom(const syntax::Expression& expression) {
  const auto* node = &expression.node;
  if (const auto* number = std::get_if<syntax::NumberLiteral>(node)) return tracer_.number(number->value);
  if (const auto* truth = std::get_if<syntax::BoolLiteral>(node)) return tracer_.truth(truth->value);
  if (const auto* string = std::get_if<syntax::StringLiteral>(node)) return Message::plain(string->value);
  if (const auto* tuple = std::get_if<syntax::Tuple>(node)) return make_tuple(evaluate(tuple->items));
  if (const auto* list = std::get_if<syntax::List>(node)) return make_list(evaluate(list->items));
  if (const auto* lambda = std::get_if<syntax::Lambda>(node)) return define(*lambda->function);
  if (std::holds_alternative<syntax::Starred>(*node))
    throw Error(expression.location, "a starred expression cannot stand here");
  return std::holds_alternative<syntax::NoneLiteral>(*node) ? Object(None()) : Ellipsis();
}

Objects Interpreter::evaluate(const syntax::Expressions& expressions) {
  Objects objects;
  for (const syntax::ExpressionPtr& expression : expressions) {
    const auto* starred = std::get_if<syntax::Starred>(&expression->node);
    if (starred == nullptr) {
      objects.push_back(evaluate(*expression));
      continue;
    }
    const Object iterable = evaluate(*starred->value);
    move_to(expression->location);
    std::ranges::move(items_of(tracer_, iterable), std::back_inserter(objects));
    check_sequence_length(std::ssize(objects));
  }
  return objects;
}

Object Interpreter::evaluate(const syntax::Name& name, const Location& at) {
  move_to(at);
  if (std::optional<Object> found = find_name(scope(), name.id)) return *std::move(found);
  std::vector<std::string> visible;
  for (const Scope* enclosing = &scope(); enclosing != nullptr; enclosing = enclosing->parent)
    std::ranges::copy(std::views::keys(enclosing->names), std::back_inserter(visible));
  const bool is_numpy_name = import_module("numpy").scope->names.contains(name.id);
  throw Error("the name '{}' is not defined", name.id)
      .hint(is_numpy_name ? text("did you mean 'np.{}'?", name.id) : suggest(name.id, visible));
}

Object Interpreter::evaluate(const syntax::FormattedString& string, const Location& /*at*/) {
  Message joined;
  for (const Object& part : evaluate(string.parts)) {
    joined = joined + spell_object(part);
    check_sequence_length(std::ssize(joined.pattern));
    spend_work(joined.pattern.size() / 32);
  }
  return joined;
}

Object Interpreter::evaluate(const syntax::Unary& operation, const Location& at) {
  const Object operand = evaluate(*operation.operand);
  move_to(at);
  return unary(tracer_, operation.op, operand);
}

Object Interpreter::operate(Operator op, const Object& left, const Object& right) {
  if (op == Operator::MatMul) return call(module_attribute(import_module("numpy"), "matmul"), {{left, right}});
  return binary(tracer_, op, left, right);
}

Object Interpreter::evaluate(const syntax::Binary& operation, const Location& at) {
  Object left = evaluate(*operation.left);
  const auto keep_left = [&]() -> Object { return left; };
  const auto evaluate_right = [&] { return evaluate(*operation.right); };
  if (operation.op == Operator::And) return choose(left, at, evaluate_right, keep_left);
  if (operation.op == Operator::Or) return choose(left, at, keep_left, evaluate_right);
  const Object right = evaluate_right();
  move_to(at);
  return operate(operation.op, left, right);
}

Object Interpreter::compare_from(const syntax::Comparison& comparison, size_t link, const Object& left,
                                 const Location& at) {
  const Object right = evaluate(*comparison.operands[link + 1]);
  move_to(at);
  Object outcome = binary(tracer_, comparison.ops[link], left, right);
  if (link + 1 == comparison.ops.size()) return outcome;
  return choose(outcome, at, [&] { return compare_from(comparison, link + 1, right, at); }, [&] { return outcome; });
}

Object Interpreter::evaluate(const syntax::Comparison& comparison, const Location& at) {
  return compare_from(comparison, 0, evaluate(*comparison.operands[0]), at);
}

Object Interpreter::evaluate(const syntax::Conditional& conditional, const Location& at) {
  return choose(
      evaluate(*conditional.condition), at, [&] { return evaluate(*conditional.if_true); },
      [&] { return evaluate(*conditional.if_false); });
}

Object Interpreter::evaluate(const syntax::Attribute& access, const Location& at) {
  const Object object = evaluate(*access.object);
  move_to(at);
  return attribute(object, access.name);
}

Object Interpreter::evaluate(const syntax::Subscript& access, const Location& at) {
  const Object container = evaluate(*access.object);
  const Object index = evaluate(*access.index);
  move_to(at);
  return read_item(container, index);
}

Object Interpreter::evaluate(const syntax::Slice& slice, const Location& /*at*/) {
  auto bounds = std::make_shared<Objects>();
  for (const syntax::ExpressionPtr* bound : {&slice.start, &slice.stop, &slice.step})
    bounds->push_back(*bound ? evaluate(**bound) : None());
  return Slice{std::move(bounds)};
}

bool Interpreter::decide(const syntax::Expression& condition) {
  if (const std::optional<bool> known = known_truth(test(condition))) return *known;
  throw Error("the length of a list must be known at compile time, and so must this condition")
      .hint("use np.where, or fix a size or a scalar with --bind");
}

void Interpreter::comprehend(const syntax::Comprehension& comprehension, size_t clause, Objects& items) {
  if (clause == comprehension.clauses.size()) {
    items.push_back(evaluate(*comprehension.element));
    return check_sequence_length(std::ssize(items));
  }
  const auto& [target, iterable, conditions] = comprehension.clauses[clause];
  const Object source = evaluate(*iterable);
  move_to(iterable->location);
  for (const Object& item : items_of(tracer_, source)) {
    assign(*target, item);
    if (std::ranges::all_of(conditions, [&](const syntax::ExpressionPtr& condition) { return decide(*condition); }))
      comprehend(comprehension, clause + 1, items);
  }
}

Object Interpreter::evaluate(const syntax::Comprehension& comprehension, const Location& /*at*/) {
  Scope& outer = scope();
  auto inner = std::make_unique<Scope>(Scope{.parent = &outer});
  frame().scope = inner.get();
  Objects items;
  comprehend(comprehension, 0, items);
  frame().scope = &outer;
  if (inner->is_captured) scopes_.push_back(std::move(inner));
  return make_list(std::move(items));
}

}  // namespace ingot::frontend
