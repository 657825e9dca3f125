// object.name. A tensor's methods are the functions of the library's _ndarray module.
#include <algorithm>
#include <ranges>

#include "compiler/frontend/interpreter.h"
#include "compiler/frontend/operators.h"
#include "compiler/frontend/subscript.h"
#include "compiler/suggest.h"

namespace ingot::frontend {
namespace {

std::optional<Object> type_attribute(Tracer& tracer, const Type& type, const std::string& name) {
  if (name == "shape") return tracer.shape_tuple(type.shape);
  if (name == "ndim") return tracer.number(Size(type.rank()));
  if (name == "size") return tracer.number(type.count());
  if (name == "itemsize") return tracer.number(Size(byte_size(type.dtype)));
  if (name == "dtype") return TypeName{type.dtype, type.origin == Origin::Weak && type.dtype != DType::Bool};
  return std::nullopt;
}

std::optional<Object> dtype_attribute(Tracer& tracer, DType dtype, const std::string& name) {
  constexpr std::string_view kind_letters = "biufc";  // in the order of Category
  if (name == "kind") return Message::plain(kind_letters.substr(static_cast<size_t>(category(dtype)), 1));
  if (name == "itemsize") return tracer.number(Size(byte_size(dtype)));
  if (name == "name") return Message::plain(numpy_name(dtype));
  if (name == "type") return TypeName{dtype};
  return std::nullopt;
}

Object call_list_method(Tracer& tracer, const Object& list, const std::string& name, const Arguments& arguments) {
  Objects& items = *list.get<Sequence>()->items;
  const auto splice = [&](const Object& start, const Object& stop, const Object& replacements) {
    set_item(tracer, list, Slice{std::make_shared<const Objects>(Objects{start, stop, None()})}, replacements);
  };
  const Object end = tracer.number(Size(std::ssize(items)));
  if (name == "append") splice(end, end, make_list(arguments.bind(name, {"item"}, 1)));
  if (name == "extend") splice(end, end, arguments.bind(name, {"items"}, 1)[0]);
  if (name == "insert") {
    const Objects bound = arguments.bind(name, {"index", "item"}, 2);
    splice(bound[0], bound[0], make_list({bound[1]}));
  }
  if (name != "pop") return None();
  const Object given = arguments.bind(name, {"index"}, 0)[0];
  const int64_t index = given.is<None>() ? -1 : tracer.integer(given);
  Object item = get_item(tracer, list, tracer.number(Size(index)));
  splice(tracer.number(Size(index)), index == -1 ? end : tracer.number(Size(index + 1)), make_list({}));
  return item;
}

}  // namespace

Object Interpreter::attribute(const Object& object, const std::string& name) {
  if (const auto* space = object.get<Namespace>()) return module_attribute(*space, name);
  std::optional<Object> found;
  std::vector<std::string> known;
  if (object.is_numeric()) {
    found = type_attribute(tracer_, object.is<Tensor>() ? object.get<Tensor>()->type() : tracer_.value(object).type(),
                           name);
    if (found) return *found;
    const auto& methods = import_module("_ndarray").scope->names;
    if (const auto property = methods.find("_get_" + name); property != methods.end())
      return call(property->second, {{object}});
    if (const auto method = methods.find(name); method != methods.end() && !name.starts_with('_')) {
      return Builtin{name, [object, function = method->second](Interpreter& interpreter, Arguments arguments) {
                       arguments.positional.insert(arguments.positional.begin(), object);
                       return interpreter.call(function, arguments);
                     }};
    }
    known = {"shape", "ndim", "size", "dtype"};
    std::ranges::copy(std::views::keys(methods), std::back_inserter(known));
  } else if (const auto* builtin = object.get<Builtin>(); builtin != nullptr && builtin->name == "add") {
    known = {"at"};
    if (name == "at") found = module_attribute(import_module("_indexing"), "add_at");
  } else if (object.is<TypeName>()) {
    found = dtype_attribute(tracer_, tracer_.dtype(object), name);
  } else if (const auto* sequence = object.get<Sequence>(); sequence != nullptr && sequence->fields) {
    known = *sequence->fields;
    if (const auto field = std::ranges::find(known, name); field != known.end())
      found = (*sequence->items)[field - known.begin()];
  } else if (sequence != nullptr && sequence->is_list) {
    known = {"append", "extend", "insert", "pop"};
    if (std::ranges::count(known, name) > 0)
      found = Builtin{name, [object, name](Interpreter& interpreter, const Arguments& arguments) {
                        return call_list_method(interpreter.tracer(), object, name, arguments);
                      }};
  }
  if (found) return *found;
  throw Error("Ingot knows no attribute '{}' of {}", name, describe(object)).hint(suggest(name, known));
}

}  // namespace ingot::frontend
