// The statements that hold no others.
#include <algorithm>

#include "compiler/frontend/interpreter.h"
#include "compiler/frontend/masks.h"
#include "compiler/frontend/operators.h"
#include "compiler/frontend/snapshot.h"
#include "compiler/frontend/subscript.h"

namespace ingot::frontend {
namespace {

void bind_name(const Tracer& tracer, Scope& scope, const std::string& name, const Object& value) {
  scope.names[name] = value;
  if (const auto flag = scope.names.find(assignment_flag(name)); flag != scope.names.end())
    flag->second = tracer.truth(true);
}

}  // namespace

Interpreter::Flow Interpreter::execute(const syntax::Evaluate& statement) {
  evaluate(*statement.value);
  return Flow::Next;
}

Interpreter::Flow Interpreter::execute(const syntax::Define& statement) {
  bind_name(tracer_, scope(), statement.function->name, define(*statement.function));
  return Flow::Next;
}

Interpreter::Flow Interpreter::execute(const syntax::Return& statement) {
  const Location at = frame().at;
  frame().result = statement.value ? evaluate(*statement.value) : None();
  move_to(at);
  return Flow::Return;
}

Interpreter::Flow Interpreter::execute(const syntax::Assign& statement) {
  MaskedReads reads(masked_reads_, statement.targets.size() == 1 &&
                                       std::holds_alternative<syntax::Subscript>(statement.targets[0]->node));
  const Object value = evaluate(*statement.value);
  for (const syntax::ExpressionPtr& target : statement.targets) assign(*target, value);
  reads.finish();
  return Flow::Next;
}

void Interpreter::assign(const syntax::Expression& target, const Object& value) {
  move_to(target.location);
  if (const auto* name = std::get_if<syntax::Name>(&target.node)) {
    if (value.is_numeric() && !target.location.source->is_library)
      tracer_.graph().suggest_name(tracer_.value(value), name->id);
    bind_name(tracer_, scope(), name->id, value);
  } else if (const auto* tuple = std::get_if<syntax::Tuple>(&target.node)) {
    unpack(tuple->items, value);
  } else if (const auto* list = std::get_if<syntax::List>(&target.node)) {
    unpack(list->items, value);
  } else if (const auto* subscript = std::get_if<syntax::Subscript>(&target.node)) {
    const Object container = evaluate(*subscript->object);
    const Object index = evaluate(*subscript->index);
    move_to(target.location);
    write_item(container, index, value);
  } else {
    const auto& access = std::get<syntax::Attribute>(target.node);
    if (access.name != "real" && access.name != "imag")
      throw Error("the attribute '{}' cannot be assigned", access.name);
    set_item(tracer_, evaluate(target), Ellipsis(), value);
  }
}

void Interpreter::unpack(const syntax::Expressions& targets, const Object& value) {
  const Objects items = items_of(tracer_, value);
  const auto starred = [](const syntax::ExpressionPtr& target) { return std::get_if<syntax::Starred>(&target->node); };
  const bool has_rest = std::ranges::any_of(targets, starred);
  const int64_t named = std::ssize(targets) - (has_rest ? 1 : 0);
  const int64_t spare = std::ssize(items) - named;
  if (spare < 0 || (spare > 0 && !has_rest)) throw Error("cannot unpack {} values into {} names", items.size(), named);
  auto next = items.begin();
  for (const syntax::ExpressionPtr& target : targets) {
    if (const syntax::Starred* rest = starred(target)) {
      assign(*rest->value, make_list(Objects(next, next + spare)));
      next += spare;
    } else {
      assign(*target, *next++);
    }
  }
}

Object Interpreter::update_in_place(syntax::Operator op, const Object& target, const Object& operand) {
  if (const auto* list = target.get<Sequence>(); list != nullptr && list->is_list) {
    if (op == syntax::Operator::Add)
      call(attribute(target, "extend"), {{operand}});
    else
      set_item(tracer_, target, Slice{std::make_shared<const Objects>(3)}, operate(op, target, operand));
    return target;
  }
  Object result = operate(op, target, operand);
  const auto* tensor = target.get<Tensor>();
  if (tensor == nullptr || tensor->is_scalar()) return result;
  const Type type = tracer_.value(result).type();
  const bool loses_sign = is_signed(type.dtype) && is_unsigned(tensor->type().dtype);
  if (kind_rank(type.dtype) > kind_rank(tensor->type().dtype) || loses_sign || type.rank() > tensor->type().rank())
    throw Error("{}= gives {}, which cannot be stored in {}", op, type, tensor->type());
  write_tensor(tracer_, *tensor, result);
  return target;
}

Interpreter::Flow Interpreter::execute(const syntax::AugmentedAssign& statement) {
  const syntax::Expression& target = *statement.target;
  const auto updated = [&](const Object& old) {
    const Object operand = evaluate(*statement.value);
    move_to(target.location);
    return update_in_place(statement.op, old, operand);
  };
  const auto* subscript = std::get_if<syntax::Subscript>(&target.node);
  if (subscript == nullptr) {
    assign(target, updated(evaluate(target)));
    return Flow::Next;
  }
  const Object container = evaluate(*subscript->object);
  const Object index = evaluate(*subscript->index);
  move_to(target.location);
  MaskedReads reads(masked_reads_, true);
  const Object item = updated(read_item(container, index));
  // A view has already been written through.
  const bool is_view = container.is<Tensor>() && !item.get<Tensor>()->is_scalar() && !is_advanced(tracer_, index);
  if (!is_view) write_item(container, index, item);
  reads.finish();
  return Flow::Next;
}

Interpreter::Flow Interpreter::execute(const syntax::Assert& statement) {
  const Location at = frame().at;
  const Object value = evaluate(*statement.condition);
  move_to(at);
  const Value condition = tracer_.condition(value);
  if (known_truth(condition) == true) return Flow::Next;
  Message message = Message::plain("assertion failed");
  if (statement.message) {
    const Message given = spell_object(evaluate(*statement.message));
    message = at.source->is_library ? given : message + ": " + given;
  }
  move_to(at);
  if (known_truth(condition) == false && tracer_.open_regions() > 0 && !at.source->is_library)
    tracer_.function().checks.push_back({condition, message, at});  // it may never be reached
  else if (at.source->is_library && tracer_.is_immediate(condition))
    tracer_.check_bounds(condition, message);
  else
    tracer_.check(condition, message);
  return Flow::Next;
}

}  // namespace ingot::frontend
