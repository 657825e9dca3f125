#include "compiler/frontend/annotation.h"

#include <ingot/module.h>

namespace ingot::frontend {
namespace {

std::vector<const syntax::Expression*> items_in(const syntax::Expression& index) {
  const auto* tuple = std::get_if<syntax::Tuple>(&index.node);
  if (tuple == nullptr) return {&index};
  std::vector<const syntax::Expression*> items;
  for (const syntax::ExpressionPtr& item : tuple->items) items.push_back(item.get());
  return items;
}

// host, inout and donated distribute over tuples and leave scalars alone.
void qualify(Annotation& annotation, const std::string& word, bool is_member = false) {
  for (Annotation& member : annotation.members) qualify(member, word, true);
  if (word == "host") {
    annotation.on_host = true;
    return;
  }
  if (annotation.kind == Annotation::Kind::Scalar && !is_member)
    throw Error(annotation.location, "a scalar is passed by value, so it cannot be {}", word)
        .hint(text("a tensor with no axes is {}[()]", annotation.type.dtype));
  if (annotation.access != Access::InOut) annotation.access = word == "inout" ? Access::InOut : Access::Donated;
}

}  // namespace

const std::string* bare_name(const syntax::Expression& expression) {
  const auto* name = std::get_if<syntax::Name>(&expression.node);
  return name != nullptr ? &name->id : nullptr;
}

Annotation read_annotation(Interpreter& interpreter, Scope& scope, const syntax::Expression& expression) {
  Annotation annotation{.location = expression.location};
  const auto* subscript = std::get_if<syntax::Subscript>(&expression.node);
  const Object head = interpreter.evaluate_in(scope, subscript != nullptr ? *subscript->object : expression);
  const std::string word = subscript != nullptr && head.is<Builtin>() ? head.get<Builtin>()->name : "";

  if (word == "host" || word == "inout" || word == "donated") {
    annotation = read_annotation(interpreter, scope, *subscript->index);
    qualify(annotation, word);
  } else if (word == "tuple") {
    annotation.kind = Annotation::Kind::Tuple;
    for (const syntax::Expression* member : items_in(*subscript->index))
      annotation.members.push_back(read_annotation(interpreter, scope, *member));
  } else if (const auto* type = head.get<TypeName>()) {
    annotation.kind = subscript != nullptr ? Annotation::Kind::Tensor : Annotation::Kind::Scalar;
    annotation.type = {type->dtype, type->is_weak && type->dtype != DType::Bool};
    if (subscript == nullptr) return annotation;
    if (annotation.type.is_weak)
      throw Error(expression.location, "a tensor needs an element type of a fixed width")
          .hint("use f32, f64, i32, i64 or the like");
    annotation.sizes = items_in(*subscript->index);
    if (annotation.sizes.size() > INGOT_MAX_RANK)
      throw Error(expression.location, "an argument can have {} axes, but this has {}", +INGOT_MAX_RANK,
                  annotation.sizes.size());
  } else if (!head.is<None>() || subscript != nullptr) {
    throw Error(expression.location, "an annotation is a type such as f32[n, 3], float or tuple[...], not {}",
                describe(head));
  }
  return annotation;
}

}  // namespace ingot::frontend
