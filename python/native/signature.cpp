#include "python/native/signature.h"

#include <algorithm>
#include <bit>
#include <optional>

namespace ingot::python {
namespace {

int code(const ingot_argument& argument) { return static_cast<int>(argument.dtype / INGOT_DTYPE(1, 0)); }

ingot_value default_value(const ingot_argument& argument) {
  const auto real = [&](int word) { return std::bit_cast<double>(argument.default_words[word]); };
  switch (code(argument)) {
    case kDLBool:
    case kDLInt: return {INGOT_VALUE_INTEGER, {.integer = argument.default_words[0]}};
    case kDLUInt: return {INGOT_VALUE_UNSIGNED, {.integer = argument.default_words[0]}};
    case kDLComplex: return {INGOT_VALUE_COMPLEX, {.parts = {real(0), real(1)}}};
    default: return {INGOT_VALUE_REAL, {.real = real(0)}};
  }
}

nb::object default_object(const ingot_argument& argument) {
  const ingot_value value = default_value(argument);
  switch (code(argument)) {
    case kDLBool: return nb::bool_(value.as.integer != 0);
    case kDLInt: return nb::int_(value.as.integer);
    case kDLUInt: return nb::int_(static_cast<uint64_t>(value.as.integer));
    case kDLComplex: return nb::steal(PyComplex_FromDoubles(value.as.parts[0], value.as.parts[1]));
    default: return nb::float_(value.as.real);
  }
}

std::optional<ingot_value> integer_value(PyObject* number, bool may_round) {
  int overflow = 0;
  const int64_t integer = PyLong_AsLongLongAndOverflow(number, &overflow);
  if (overflow == 0) return ingot_value{INGOT_VALUE_INTEGER, {.integer = integer}};
  const ingot_value value =
      may_round ? ingot_value{INGOT_VALUE_REAL, {.real = PyLong_AsDouble(number)}}
                : ingot_value{INGOT_VALUE_UNSIGNED, {.unsigned_integer = PyLong_AsUnsignedLongLong(number)}};
  if (!PyErr_Occurred()) return value;
  PyErr_Clear();
  return std::nullopt;
}

}  // namespace

Signature::Signature(const ingot_entry& entry) : entry_(entry) {
  int64_t index = 0;
  const char* nesting = entry.parameter_nesting;
  parameters_ = parse(nesting, index).members;
  for (size_t i = 0; i < parameters_.size(); ++i) {
    Node& parameter = parameters_[i];
    const int64_t end = i + 1 < parameters_.size() ? parameters_[i + 1].index : index;
    // An empty tuple has no argument to take a name from.
    const std::string first = parameter.index < end ? entry.arguments[parameter.index]->name : concat("_", i);
    name_members(parameter, first.substr(0, first.find('.')));
    const bool is_keyword_only =
        parameter.index < end && (entry.arguments[parameter.index]->flags & INGOT_ARGUMENT_KEYWORD_ONLY);
    if (positional_count_ == i && !is_keyword_only) ++positional_count_;
  }
  nesting = entry.result_nesting;
  result_ = parse(nesting, index);
  name_members(result_, "out");
}

Signature::Node Signature::parse(const char*& nesting, int64_t& index) {
  Node node{.index = index};
  const char first = *nesting ? *nesting++ : '-';
  if (first == '.') {
    node.kind = Node::Leaf;
    ++index;
  } else if (first == '(') {
    node.kind = Node::Tuple;
    while (*nesting != ')') node.members.push_back(parse(nesting, index));
    ++nesting;
  }
  return node;
}

void Signature::name_members(Node& node, std::string name) {
  for (size_t i = 0; i < node.members.size(); ++i) name_members(node.members[i], concat(name, ".", i));
  node.name = std::move(name);
}

bool Signature::has_flag(const Node& parameter, int64_t flag) const {
  return parameter.kind == Node::Leaf && (entry_.arguments[parameter.index]->flags & flag);
}

std::vector<nb::object> Signature::flatten(const nb::args& positional, const nb::kwargs& keywords,
                                           nb::handle out) const {
  if (positional.size() > positional_count_)
    refuse("takes ", positional_count_, " positional argument", positional_count_ == 1 ? "" : "s", ", but got ",
           positional.size());
  std::vector<nb::handle> given(parameters_.size());
  for (size_t i = 0; i < positional.size(); ++i) given[i] = PyTuple_GetItem(positional.ptr(), i);
  for (const auto [key, value] : keywords) {
    const char* text = PyUnicode_AsUTF8AndSize(key.ptr(), nullptr);
    if (!text) throw nb::python_error();
    const std::string_view name = text;
    const size_t i = std::ranges::find(parameters_, name, &Node::name) - parameters_.begin();
    if (i == given.size() && (name != "out" || out)) refuse("has no parameter '", name, "'");
    nb::handle& slot = i < given.size() ? given[i] : out;
    if (slot) refuse("got two values for '", name, "'");
    slot = value;
  }

  std::vector<nb::object> flat(entry_.parameter_count + entry_.result_count);
  for (size_t i = 0; i < given.size(); ++i) {
    if (given[i])
      spread(parameters_[i], given[i], flat);
    else if (!has_flag(parameters_[i], INGOT_ARGUMENT_HAS_DEFAULT))
      refuse("needs a value for '", parameters_[i].name, "'");
  }
  if (out) spread(result_, out, flat);
  return flat;
}

void Signature::spread(const Node& node, nb::handle given, std::vector<nb::object>& flat) const {
  if (given.is_none() && node.index >= entry_.parameter_count) return;
  if (node.kind == Node::Nothing) refuse(node.name, " must be None, since there is no such result");
  if (node.kind == Node::Leaf) {
    flat[node.index] = nb::borrow(given);
    return;
  }
  if (!PyTuple_Check(given.ptr()) && !PyList_Check(given.ptr()))
    refuse(node.name, " must be a tuple of ", node.members.size(), ", but is ", class_of(given));
  const nb::tuple members(given);
  if (members.size() != node.members.size())
    refuse(node.name, " must be a tuple of ", node.members.size(), ", but has ", members.size(), " members");
  for (size_t i = 0; i < members.size(); ++i) spread(node.members[i], members[i], flat);
}

nb::object Signature::nest(const Node& node, const std::vector<nb::object>& flat) {
  if (node.kind == Node::Nothing) return nb::none();
  if (node.kind == Node::Leaf) return flat[node.index];
  nb::list members;
  for (const Node& member : node.members) members.append(nest(member, flat));
  return nb::tuple(members);
}

ingot_value Signature::scalar(int64_t index, nb::handle given) const {
  const ingot_argument& argument = *entry_.arguments[index];
  if (!given) return default_value(argument);
  PyObject* number = given.ptr();
  if (PyFloat_Check(number)) return {INGOT_VALUE_REAL, {.real = PyFloat_AsDouble(number)}};
  if (PyLong_Check(number)) {
    const int kind = code(argument);
    if (const auto value = integer_value(number, kind == kDLFloat || kind == kDLBfloat || kind == kDLComplex))
      return *value;
    refuse(argument.name, " does not fit in 64 bits");
  }
  if (PyComplex_Check(number))
    return {INGOT_VALUE_COMPLEX, {.parts = {PyComplex_RealAsDouble(number), PyComplex_ImagAsDouble(number)}}};
  const nb::object plain = interop("plain_number")(given);
  if (plain.is_none()) refuse(argument.name, " must be a number, but is ", class_of(given));
  return scalar(index, plain);
}

nb::list Signature::describe_parameters() const {
  nb::list described;
  for (size_t i = 0; i < parameters_.size(); ++i) {
    const Node& parameter = parameters_[i];
    const bool has_default = has_flag(parameter, INGOT_ARGUMENT_HAS_DEFAULT);
    described.append(nb::make_tuple(parameter.name.c_str(), i >= positional_count_,
                                    has_default ? default_object(*entry_.arguments[parameter.index]) : nb::none()));
  }
  return described;
}

}  // namespace ingot::python
