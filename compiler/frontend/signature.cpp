#include "compiler/frontend/signature.h"

#include <algorithm>

#include "compiler/frontend/annotation.h"
#include "compiler/frontend/operators.h"
#include "ir/build.h"

namespace ingot::frontend {
namespace {

using Kind = Annotation::Kind;

// A name in a signature that the file has not made a number.
bool is_size_name(const Scope& scope, const std::string& name) {
  const auto found = scope.names.find(name);
  if (found != scope.names.end()) return !found->second.is<Number>() || scope.function != nullptr;
  return scope.parent == nullptr || is_size_name(*scope.parent, name);
}

void check_names(const syntax::Expression& size, const Scope& sizes) {
  if (const auto* binary = std::get_if<syntax::Binary>(&size.node)) {
    check_names(*binary->left, sizes);
    check_names(*binary->right, sizes);
  }
  const std::string* name = bare_name(size);
  if (name != nullptr && is_size_name(sizes, *name))
    throw Error(size.location, "nothing gives the size '{}' its value", *name)
        .hint(text("it must stand alone as some parameter's size, or be a parameter itself: `{}: int`", *name));
}

Shape evaluate_shape(Interpreter& interpreter, Scope& sizes, const Annotation& annotation) {
  Shape shape;
  for (const syntax::Expression* size : annotation.sizes) {
    check_names(*size, sizes);
    const Object value = interpreter.evaluate_in(sizes, *size);
    const std::optional<Size> extent = value.is<Number>() ? size_of(value.get<Number>()->value) : std::nullopt;
    if (!extent || extent->bounds().high < 0)
      throw Error(size->location,
                  "a size is a whole number, a name, or an expression of them with + - * // % min and max, and is not "
                  "negative");
    shape.push_back(*extent);
  }
  return shape;
}

class Declaration {
 public:
  Declaration(Interpreter& interpreter, const Closure& entry, const FrontendOptions& options)
      : interpreter_(interpreter), entry_(entry), options_(options), sizes_(interpreter.new_scope(entry.scope)) {}

  Signature run() {
    const std::vector<syntax::Parameter>& parameters = entry_.function->parameters;
    std::vector<Annotation> annotations;
    for (const syntax::Parameter& parameter : parameters) {
      if (parameter.kind == syntax::Parameter::Kind::Variadic)
        throw Error(parameter.location, "an entry cannot take *{}", parameter.name).hint("use a tuple[...] parameter");
      annotations.push_back(read_annotation(interpreter_, *entry_.scope, *parameter.annotation));
      if (annotations.back().kind == Kind::Scalar && is_int(annotations.back()))
        int_parameters_.push_back(parameter.name);
    }
    for (const Annotation& annotation : annotations) declare_size_names(annotation);
    for (const std::string& name : int_parameters_) declare_size(name, Interval());
    signature_.locals = sizes_.names;
    nesting_ = "(";
    for (size_t i = 0; i < parameters.size(); ++i) {
      interpreter_.move_to(parameters[i].location);
      is_keyword_only_ = parameters[i].kind == syntax::Parameter::Kind::KeywordOnly;
      signature_.locals[parameters[i].name] = declare(parameters[i].name, annotations[i], parameters[i].location);
    }
    nesting_ += ")";
    return std::move(signature_);
  }

 private:
  static bool is_int(const Annotation& annotation) {
    return annotation.type.is_weak && is_integer(annotation.type.dtype);
  }

  std::optional<Literal> binding(const std::string& name, DType dtype) {
    const auto found = options_.bindings.find(name);
    if (found == options_.bindings.end()) return std::nullopt;
    signature_.bound_names.push_back(name);
    if (!holds(dtype, found->second))
      throw Error("--bind gives '{}' a value that is no {}", name, dtype).blame(Fault::Usage);
    return convert(found->second, dtype);
  }

  static bool holds(DType dtype, const Literal& value) {
    if (const auto* whole = std::get_if<Integer>(&value)) return is_inexact(dtype) || fits(*whole, dtype);
    return is_complex(dtype) || (is_float(dtype) && std::holds_alternative<double>(value));
  }

  void declare_size(const std::string& name, Interval bounds) {
    if (sizes_.names.contains(name)) return;
    const std::optional<Literal> bound = binding(name, DType::I64);
    if (bound && std::get<Integer>(*bound) < bounds.low)
      throw Error("--bind gives the size '{}' a negative value", name).blame(Fault::Usage);
    sizes_.names.emplace(name, bound ? tracer_.number(*bound) : tracer_.number(Size::variable(name, bounds)));
  }

  void declare_size_names(const Annotation& annotation) {
    for (const Annotation& member : annotation.members) declare_size_names(member);
    for (const syntax::Expression* size : annotation.sizes) {
      const std::string* name = bare_name(*size);
      if (name == nullptr) continue;
      const bool is_int_parameter = std::ranges::count(int_parameters_, *name) > 0;
      if (!is_int_parameter && std::ranges::count(entry_.function->parameters, *name, &syntax::Parameter::name) > 0)
        throw Error(size->location, "the parameter '{}' is used as a size, so it must be an int", *name);
      if (is_int_parameter || is_size_name(*entry_.scope, *name)) declare_size(*name, {.low = 0});
    }
  }

  Object declare(const std::string& name, const Annotation& annotation, const Location& at) {
    if (annotation.kind == Kind::None) throw Error(annotation.location, "a parameter cannot be None");
    if (annotation.kind == Kind::Scalar) return declare_scalar(name, annotation, at);
    if (entry_.defaults->contains(name)) throw Error(at, "only a scalar parameter of an entry can have a default");
    if (annotation.kind == Kind::Tensor) return declare_tensor(name, annotation, at);
    Objects members;
    nesting_ += "(";
    for (const Annotation& member : annotation.members)
      members.push_back(declare(text("{}.{}", name, members.size()), member, at));
    nesting_ += ")";
    return make_tuple(std::move(members));
  }

  Value add(Parameter parameter) {
    std::vector<Parameter>& parameters = tracer_.function().parameters;
    const Value value = tracer_.graph().add(
        {Op::Parameter, {}, parameter.type, {.parameter = static_cast<int>(parameters.size())}, parameter.place});
    tracer_.graph().suggest_name(value, parameter.name);
    parameter.is_keyword_only = is_keyword_only_;
    parameters.push_back(std::move(parameter));
    nesting_ += ".";
    return value;
  }

  Object declare_scalar(const std::string& name, const Annotation& annotation, const Location& at) {
    const Type type{annotation.type.dtype, {}, annotation.type.is_weak ? Origin::Weak : Origin::Data};
    const auto wrap = [](Value x) -> Object {
      return x.type().origin == Origin::Weak ? Object(Number{x}) : Tensor::computed(x);
    };
    if (const auto bound = binding(name, type.dtype))
      return wrap(constant(tracer_.graph(), *bound, type.dtype, type.origin));
    Parameter parameter{name, at, type, Place::Immediate};
    if (const auto given = entry_.defaults->find(name); given != entry_.defaults->end()) {
      const Literal* literal = given->second.is_numeric() ? literal_of(tracer_.value(given->second)) : nullptr;
      if (literal == nullptr || !holds(type.dtype, *literal))
        throw Error(at, "the default of '{}' must be a constant that fits its type", name);
      parameter.default_value = convert(*literal, type.dtype);
    }
    const Value value = add(std::move(parameter));
    if (!is_int(annotation)) return wrap(value);
    declare_size(name, Interval());
    return sizes_.names.at(name);
  }

  Object declare_tensor(const std::string& name, const Annotation& annotation, const Location& at) {
    const Place place = annotation.on_host || options_.host_io ? Place::Host : Place::Device;
    const Value value = add({name,
                             at,
                             {annotation.type.dtype, evaluate_shape(interpreter_, sizes_, annotation)},
                             place,
                             annotation.access});
    Tensor tensor(value);
    if (annotation.access == Access::InOut) signature_.updated.emplace_back(value.attributes().parameter, tensor);
    if (annotation.access == Access::Read)
      tensor.forbid_writes(Error("the parameter '{}' is read only", name)
                               .hint(text("annotate it inout[{}], or write to a .copy()", value.type())));
    return tensor;
  }

  Interpreter& interpreter_;
  Tracer& tracer_ = interpreter_.tracer();
  const Closure& entry_;
  const FrontendOptions& options_;
  Scope& sizes_;
  std::string& nesting_ = tracer_.function().parameter_nesting;
  bool is_keyword_only_ = false;  // of the parameter being declared
  std::vector<std::string> int_parameters_;
  Signature signature_;
};

Object conform(Interpreter& interpreter, Scope& sizes, const Annotation& annotation, const Object& result) {
  Tracer& tracer = interpreter.tracer();
  interpreter.move_to(annotation.location);
  const auto mismatch = [&](const std::string& promised) {
    return Error("the annotation promises {}, but the function returns {}", promised, describe(result));
  };
  if (annotation.kind == Kind::None) return result.is<None>() ? result : throw mismatch("None");
  if (annotation.kind == Kind::Tuple) {
    if (!result.is<Sequence>() || result.get<Sequence>()->items->size() != annotation.members.size())
      throw mismatch(text("a tuple of {}", annotation.members.size()));
    Objects items = *result.get<Sequence>()->items;
    for (size_t i = 0; i < items.size(); ++i) items[i] = conform(interpreter, sizes, annotation.members[i], items[i]);
    return make_tuple(std::move(items));
  }
  const Type promised{tracer.dtype(annotation.type), evaluate_shape(interpreter, sizes, annotation)};
  interpreter.move_to(annotation.location);
  if (!result.is_numeric()) throw mismatch(to_string(promised));
  Value x = tracer.value(result);
  const bool takes_any_width = result.is<Number>() || annotation.type.is_weak;
  if (x.rank() != promised.rank() ||
      (takes_any_width ? kind_rank(x.dtype()) != kind_rank(promised.dtype) : x.dtype() != promised.dtype))
    throw mismatch(to_string(promised));
  const Message message = "the annotation promises the shape " + spell_shape(promised.shape) +
                          ", but the function returns " + spell_shape(x.shape());
  for (int axis = 0; axis < x.rank(); ++axis) tracer.agree(x.shape()[axis], promised.shape[axis], message);
  const bool on_host = annotation.on_host || (x.op() == Op::Transfer && x.place() == Place::Host);
  if (result.is<Number>()) x = tracer.convert(x, promised.dtype);
  return Tensor(on_host ? transfer(x, Place::Host) : x);
}

void bind_sizes(Interpreter& interpreter, const Closure& closure, const Annotation& annotation, const Object& given,
                Names& locals) {
  if (const auto* sequence = given.get<Sequence>();
      sequence != nullptr && sequence->items->size() == annotation.members.size())
    for (size_t i = 0; i < annotation.members.size(); ++i)
      bind_sizes(interpreter, closure, annotation.members[i], (*sequence->items)[i], locals);
  if (annotation.kind != Kind::Tensor || !given.is<Tensor>()) return;
  const Shape& shape = given.get<Tensor>()->type().shape;
  for (size_t axis = 0; axis < std::min(shape.size(), annotation.sizes.size()); ++axis) {
    const std::string* name = bare_name(*annotation.sizes[axis]);
    if (name != nullptr && is_size_name(*closure.scope, *name))
      locals.emplace(*name, interpreter.tracer().number(shape[axis]));
  }
}

}  // namespace

Signature declare_parameters(Interpreter& interpreter, const Closure& entry, const FrontendOptions& options) {
  return Declaration(interpreter, entry, options).run();
}

Object conform_result(Interpreter& interpreter, const Closure& entry, const Names& locals, const Object& result) {
  if (!entry.function->returns) return result;
  Scope& sizes = interpreter.new_scope(entry.scope);
  sizes.names = locals;
  return conform(interpreter, sizes, read_annotation(interpreter, *entry.scope, *entry.function->returns), result);
}

void bind_annotated_sizes(Interpreter& interpreter, const Closure& closure, Names& locals) {
  for (const syntax::Parameter& parameter : closure.function->parameters) {
    // Python ignores a helper's annotations, so those that are not Ingot's tensor types are left unread.
    if (!parameter.annotation || !std::holds_alternative<syntax::Subscript>(parameter.annotation->node)) continue;
    const Object given = locals.at(parameter.name);
    bind_sizes(interpreter, closure, read_annotation(interpreter, *closure.scope, *parameter.annotation), given,
               locals);
  }
}

}  // namespace ingot::frontend
