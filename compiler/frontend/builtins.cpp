#include "compiler/frontend/builtins.h"

#include <algorithm>
#include <cmath>

#include "compiler/frontend/arithmetic.h"
#include "compiler/frontend/interpreter.h"
#include "compiler/frontend/operators.h"
#include "ir/build.h"

namespace ingot::frontend {
namespace {

using syntax::Operator;

// The result of a function that Python's own numbers have too.
Object like(const Object& operand, Value result) {
  return operand.is<Number>() ? Number{result, operand.get<Number>()->from_numpy} : make_result(result);
}

Object to_python_number(Tracer& tracer, const Object& object, DType dtype) {
  if (dtype == DType::Bool) return Number{tracer.condition(object)};
  const std::string name = to_string(Type{dtype, {}, Origin::Weak});
  if (object.is<Message>() && dtype == DType::F64) {
    const std::string word = to_text(object);
    if (word == "inf" || word == "-inf" || word == "nan") return tracer.number(Literal(std::stod(word)));
  }
  const Value x = object.is_numeric() ? tracer.value(object) : Value();
  if (!x || x.rank() != 0 || (is_complex(x.dtype()) && !is_complex(dtype)))
    throw Error("{}() cannot convert {}", name, describe(object));
  if (object.is<Number>() && kind_rank(x.dtype()) == kind_rank(dtype)) return Number{x};
  if (is_integer(dtype) && is_float(x.dtype()) && tracer.is_immediate(x)) {
    const Value magnitude = apply(tracer, Op::Abs, {tracer.convert(x, DType::F64, Origin::Weak)});
    tracer.check(apply(tracer, Op::Less, {magnitude, tracer.number(Literal(0x1p63)).value}),
                 Message::plain("int() got NaN, an infinity, or a float that does not fit in 64 bits"));
  }
  return Number{tracer.convert(x, dtype, Origin::Weak)};
}

Object python_abs(Interpreter& interpreter, const Arguments& arguments) {
  const Object x = arguments.bind("abs", {"x"}, 1)[0];
  Tracer& tracer = interpreter.tracer();
  return like(x, apply(tracer, Op::Abs, {tracer.value(unary(tracer, Operator::Plus, x))}));
}

Object python_len(Interpreter& interpreter, const Arguments& arguments) {
  const Object x = arguments.bind("len", {"x"}, 1)[0];
  const Tracer& tracer = interpreter.tracer();
  if (const auto* sequence = x.get<Sequence>()) return tracer.number(Size(std::ssize(*sequence->items)));
  if (const auto* range = x.get<Range>()) return tracer.number(range->length());
  if (x.is<Tensor>() && x.get<Tensor>()->type().rank() > 0) return tracer.number(x.get<Tensor>()->type().shape[0]);
  throw Error("{} has no len()", describe(x));
}

// Python keeps the first of equals, and anything that a NaN does not beat.
Object python_extreme(Interpreter& interpreter, const Arguments& arguments, Op extreme) {
  Tracer& tracer = interpreter.tracer();
  const char* name = extreme == Op::Maximum ? "max" : "min";
  Arguments{{}, arguments.keywords}.bind(name, {}, 0);
  const Objects& given = arguments.positional;
  const Objects items = given.size() == 1 ? items_of(tracer, given[0]) : given;
  if (items.empty()) throw Error("{}() of an empty sequence", name);
  Object best = items[0];
  for (const Object& item : std::span(items).subspan(1)) {
    const auto is_int = [](const Object& x) { return x.is<Number>() && is_integer(x.get<Number>()->value.dtype()); };
    if (is_int(best) && is_int(item)) {
      best = Number{apply(tracer, extreme, {tracer.value(best), tracer.value(item)})};
      continue;
    }
    const Value wins =
        tracer.condition(binary(tracer, extreme == Op::Maximum ? Operator::Greater : Operator::Less, item, best));
    const std::optional<bool> known = known_truth(wins);
    if (known != false) best = known ? item : select(tracer, wins, item, best);
  }
  return best;
}

Object python_sum(Interpreter& interpreter, const Arguments& arguments) {
  const Objects bound = arguments.bind("sum", {"iterable", "start"}, 1);
  Tracer& tracer = interpreter.tracer();
  Object total = bound[1].is<None>() ? tracer.number(Size(0)) : bound[1];
  for (const Object& item : items_of(tracer, bound[0])) total = binary(tracer, Operator::Add, total, item);
  return total;
}

Object python_round(Interpreter& interpreter, const Arguments& arguments) {
  const Objects bound = arguments.bind("round", {"number", "ndigits"}, 1);
  Tracer& tracer = interpreter.tracer();
  const Object round = interpreter.attribute(bound[0], "round");
  if (bound[1].is<None>()) return to_python_number(tracer, interpreter.call(round, {}), DType::I64);
  return like(bound[0], tracer.value(interpreter.call(round, {{bound[1]}})));
}

Object python_divmod(Interpreter& interpreter, const Arguments& arguments) {
  const Objects bound = arguments.bind("divmod", {"a", "b"}, 2);
  return make_tuple({binary(interpreter.tracer(), Operator::FloorDivide, bound[0], bound[1]),
                     binary(interpreter.tracer(), Operator::Modulo, bound[0], bound[1])});
}

Objects start_stop_step(const char* function, const Arguments& arguments) {
  Objects bounds = arguments.bind(function, {"start", "stop", "step"}, 1);
  if (arguments.positional.size() == 1) std::swap(bounds[0], bounds[1]);
  return bounds;
}

Object python_range(Interpreter& interpreter, const Arguments& arguments) {
  const Objects bounds = start_stop_step("range", arguments);
  Tracer& tracer = interpreter.tracer();
  const Size step = bounds[2].is<None>() ? 1 : tracer.size(bounds[2]);
  tracer.check_bounds(tracer.condition(tracer.number(step)), Message::plain("a range's step cannot be zero"));
  return Range{bounds[0].is<None>() ? 0 : tracer.size(bounds[0]), tracer.size(bounds[1]), step};
}

Object python_slice(Interpreter& /*interpreter*/, const Arguments& arguments) {
  return Slice{std::make_shared<const Objects>(start_stop_step("slice", arguments))};
}

bool is_lazy(const Object& iterable) { return iterable.is<Range>() || iterable.is<Tensor>() || iterable.is<Items>(); }

Items lazy_zip(Tracer& tracer, const Objects& iterables, bool is_strict) {
  std::vector<Items> columns;
  for (const Object& iterable : iterables) columns.push_back(lazy_items(tracer, iterable));
  Size length = columns[0].length;
  for (const Items& column : columns) {
    if (is_strict)
      tracer.agree(length, column.length,
                   "zip() got sequences of " + Message::of(length) + " and " + Message::of(column.length) + " items");
    length = min(length, column.length);
  }
  return make_items(length, [columns](const Size& i) {
    Objects row;
    for (const Items& column : columns) row.push_back((*column.at)(i));
    return make_tuple(std::move(row));
  });
}

Object python_zip(Interpreter& interpreter, const Arguments& arguments) {
  Tracer& tracer = interpreter.tracer();
  const Object strict = Arguments{{}, arguments.keywords}.bind("zip", {"strict"}, 0)[0];
  if (!arguments.positional.empty() && std::ranges::all_of(arguments.positional, is_lazy))
    return lazy_zip(tracer, arguments.positional, known_truth(tracer.condition(strict)) != false);
  std::vector<Objects> columns;
  for (const Object& iterable : arguments.positional) columns.push_back(items_of(tracer, iterable));
  if (columns.empty()) return make_list({});
  const auto [shortest, longest] = std::ranges::minmax_element(columns, {}, &Objects::size);
  if (known_truth(tracer.condition(strict)) != false && shortest->size() != longest->size())
    throw Error("zip() got sequences of {} and {} items", shortest->size(), longest->size());
  Objects rows;
  for (size_t i = 0; i < shortest->size(); ++i) {
    Objects row;
    for (const Objects& column : columns) row.push_back(column[i]);
    rows.push_back(make_tuple(std::move(row)));
  }
  return make_list(std::move(rows));
}

Object python_enumerate(Interpreter& interpreter, const Arguments& arguments) {
  const Objects bound = arguments.bind("enumerate", {"iterable", "start"}, 1);
  Tracer& tracer = interpreter.tracer();
  Size position = bound[1].is<None>() ? 0 : tracer.size(bound[1]);
  if (is_lazy(bound[0]))
    return lazy_zip(tracer, {Range{position, position + lazy_items(tracer, bound[0]).length, 1}, bound[0]}, false);
  Objects items = items_of(tracer, bound[0]);
  for (Object& item : items) {
    item = make_tuple({tracer.number(position), item});
    position = position + 1;
  }
  return make_list(std::move(items));
}

Objects optional_items(const char* function, Interpreter& interpreter, const Arguments& arguments) {
  const Object iterable = arguments.bind(function, {"iterable"}, 0)[0];
  return arguments.positional.empty() ? Objects() : items_of(interpreter.tracer(), iterable);
}

Object python_reversed(Interpreter& interpreter, const Arguments& arguments) {
  const Object sequence = arguments.bind("reversed", {"sequence"}, 1)[0];
  if (is_lazy(sequence)) {
    const Items forwards = lazy_items(interpreter.tracer(), sequence);
    return make_items(forwards.length, [forwards](const Size& i) { return (*forwards.at)(forwards.length - 1 - i); });
  }
  Objects items = items_of(interpreter.tracer(), sequence);
  std::ranges::reverse(items);
  return make_list(std::move(items));
}

Object python_quantifier(Interpreter& interpreter, const Arguments& arguments, Op combiner) {
  Tracer& tracer = interpreter.tracer();
  Value result = tracer.truth(combiner == Op::BitAnd).value;
  for (const Object& item :
       items_of(tracer, arguments.bind(combiner == Op::BitAnd ? "all" : "any", {"iterable"}, 1)[0]))
    result = apply(tracer, combiner, {result, tracer.condition(item)});
  return Number{result};
}

}  // namespace

Object construct(Tracer& tracer, const TypeName& type, const Arguments& arguments) {
  if (type.is_weak && is_complex(type.dtype)) {
    const Objects parts = arguments.bind("complex", {"real", "imag"}, 1);
    if (parts[1].is<None>()) return to_python_number(tracer, parts[0], DType::C128);
    const auto part = [&](int which) { return tracer.value(to_python_number(tracer, parts[which], DType::F64)); };
    return Number{apply(tracer, Op::Complex, {part(0), part(1)})};
  }
  const Object x = arguments.bind(to_string(type.dtype), {"x"}, 1)[0];
  if (type.is_weak) return to_python_number(tracer, x, type.dtype);
  return make_result(tracer.convert(tracer.value(x), type.dtype));
}

void add_builtins(Scope& scope) {
  const auto add = [&](const char* name, auto function) { scope.names.emplace(name, Builtin{name, function}); };
  add("abs", python_abs);
  add("len", python_len);
  add("sum", python_sum);
  add("round", python_round);
  add("divmod", python_divmod);
  add("range", python_range);
  add("slice", python_slice);
  add("zip", python_zip);
  add("enumerate", python_enumerate);
  add("reversed", python_reversed);
  add("min", [](Interpreter& i, const Arguments& a) { return python_extreme(i, a, Op::Minimum); });
  add("max", [](Interpreter& i, const Arguments& a) { return python_extreme(i, a, Op::Maximum); });
  add("all", [](Interpreter& i, const Arguments& a) { return python_quantifier(i, a, Op::BitAnd); });
  add("any", [](Interpreter& i, const Arguments& a) { return python_quantifier(i, a, Op::BitOr); });
  add("tuple", [](Interpreter& i, const Arguments& a) { return make_tuple(optional_items("tuple", i, a)); });
  add("list", [](Interpreter& i, const Arguments& a) { return make_list(optional_items("list", i, a)); });
  for (const DType dtype : {DType::Bool, DType::I64, DType::F64, DType::C128})
    scope.names.emplace(to_string(Type{dtype, {}, Origin::Weak}), TypeName{dtype, true});
}

}  // namespace ingot::frontend
