// The list format before fusion: a graph file, a node a line, that compiles to the same results.
#include <algorithm>
#include <utility>

#include "ir/build.h"
#include "ir/index_map.h"
#include "ir/print/formats.h"
#include "ir/print/words.h"
#include "ir/region.h"

namespace ingot::printing {
namespace {

using NameSet = std::set<std::string>;

// The global names that a printed body may use.
NameSet vocabulary() {
  NameSet words{"np", "special", "_primitives", "host", "device", "min", "max", "range", "int", "float", "complex"};
  for (const DType dtype : all_dtypes()) words.emplace(to_string(dtype));
  return words;
}

// Where one of the user's names hides a word of the vocabulary, the file keeps that word under this name.
std::string alias_of(const std::string& word) { return "_global_" + word; }

std::string root_of(const Parameter& parameter) { return parameter.name.substr(0, parameter.name.find('.')); }

// p[1][0] for "p.1.0".
std::string member_of(std::string root, const Parameter& parameter) {
  const std::string& name = parameter.name;
  for (size_t dot = name.find('.'); dot != std::string::npos; dot = name.find('.', dot + 1))
    root += text("[{}]", std::stoi(name.substr(dot + 1)));
  return root;
}

template <class Range, class... Spell>
std::string tuple(const Range& items, Spell... spell) {
  return text("({}{})", join(items, spell...), items.size() == 1 ? "," : "");
}

std::string escaped(std::string_view words) {
  std::string spelt;
  for (const char byte : words) {
    if (byte == '"' || byte == '\\') spelt += '\\';
    spelt += static_cast<unsigned char>(byte) < ' ' ? text("\\x{:02x}", static_cast<int>(byte)) : std::string(1, byte);
  }
  return spelt;
}

// Asking for Python's own float or complex keeps a tensor made from sizes in 64 bits.
std::string element_type(const Type& type) {
  if (type.origin == Origin::Sizes && is_inexact(type.dtype)) return is_float(type.dtype) ? "float" : "complex";
  return text("{}", type.dtype);
}

// A number as a value of this type, whatever type `number` has.
std::string typed(const std::string& number, const Type& type) {
  switch (type.origin) {
    case Origin::Weak: return text("{}({})", type, number);
    case Origin::Sizes: return text("np.asarray({}, dtype={})", number, element_type(type));
    default: return text("{}({})", type.dtype, number);
  }
}

// The singular values are an Svd's first result, but NumPy's second. The results of regions and derivatives are all
// Parts.
int result_position(Value node, int number) {
  if (kind(node.op()) >= OpKind::Region) return number - 1;
  return node.op() == Op::Svd && number < 2 ? 1 - number : number;
}

class FunctionPrinter {
 public:
  FunctionPrinter(const Function& function, const NameSet& hidden, NameSet& modules)
      : function_(function), hidden_(hidden), modules_(modules), values_(*function.graph) {}

  std::string print() {
    name_signature();
    const std::string header = text("def {}({}):\n", function_.name, parameter_list());
    for (const std::string& word : hidden_) {
      if (roots_.contains(word)) statement(roots_[word] + " = " + word);
      statement(word + " = " + alias_of(word));
    }
    write_nodes();
    write_outputs();
    return header + body_;
  }

 private:
  void statement(const std::string& line) { body_ += "    " + line + "\n"; }

  void write_nodes() {
    for (const Check& check : function_.checks)
      if (check.condition.op() == Op::Cast && check.condition[0].op() == Op::SizeValue)
        nonzero_sizes_.insert(check.condition[0].attributes().size);
    for (const DerivedSize& derived : function_.derived_sizes) {
      const std::string value = define(derived.value);
      statement(text("{} = int({})", size_names_[to_string(derived.variable)] = names_.fresh("size"), value));
    }
    for (const Check& check : function_.checks)
      statement(text("assert {}, {}", define(check.condition), message(check.message)));
    for (const Value node : live_nodes(function_)) define(node);
    for (const auto& [holds, kind, words, location] : function_.assertions)
      statement(primitive("require", text("{}, \"{}\", \"{}\"", values_[holds],
                                          assertion_kinds.at(static_cast<size_t>(kind)), escaped(words))));
  }

  // The body of a region, on these arguments.
  FunctionPrinter(const FunctionPrinter& outer, const Function& body, const std::vector<std::string>& arguments)
      : function_(body),
        hidden_(outer.hidden_),
        modules_(outer.modules_),
        names_(outer.names_),
        size_names_(outer.size_names_),
        nonzero_sizes_(outer.nonzero_sizes_),
        values_(*body.graph) {
    for (int id = 0; id < body.graph->size(); ++id)
      if (const Value node = body.graph->at(id); node.op() == Op::Parameter)
        values_[node] = arguments[node.attributes().parameter];
  }

  // Gives the names of what it carries.
  std::vector<std::string> write_region(Value node, std::vector<std::string> arguments) {
    const Region& region = region_of(node);
    const Function& body = region.body.function;
    std::vector<std::string> carried;
    for (const Output& output : body.outputs) {
      carried.push_back(names_.fresh(body.parameters[*output.parameter].name));
      statement(carried.back() + " = " + std::exchange(arguments[*output.parameter], carried.back()));
    }
    const std::string flag = region.flag ? arguments[*region.flag] : "";
    const std::string counter = names_.fresh("trip");
    const std::string trips = size(region.trips.value_or(0));
    if (region.is_branch)
      statement(text("if {}:", region.flag ? flag : trips));
    else if (!region.trips)
      statement(text("while {}:", flag));
    else
      statement(text("for {} in range({}):", counter, region.counts_down ? trips + " - 1, -1, -1" : trips));
    FunctionPrinter inner(*this, body, arguments);
    if (region.counter != 0) inner.size_names_[to_string(region.counter)] = counter;
    if (region.flag && region.trips) inner.statement(text("if not {}: break", flag));
    inner.write_nodes();
    inner.statement(carried.empty() ? "pass"
                                    : text("{} = {}", tuple(carried), tuple(body.outputs, [&](const Output& output) {
                                             return inner.values_[output.value];
                                           })));
    body_ += indented(inner.body_, "    ");
    names_ = inner.names_;
    return carried;
  }

  void name_signature() {
    for (const std::string& word : vocabulary()) names_.reserve(word);
    for (const std::string& word : hidden_) names_.reserve(alias_of(word));
    for (const Parameter& parameter : function_.parameters) names_.reserve(root_of(parameter));
    for (const Parameter& parameter : function_.parameters) {
      const std::string root = root_of(parameter);
      if (!roots_.contains(root)) roots_[root] = hidden_.contains(root) ? names_.fresh(root) : root;
      if (parameter.is_size()) size_names_[parameter.name] = member_of(roots_[root], parameter);
    }
    for (const Parameter& parameter : function_.parameters)
      for (const Size& extent : parameter.type.shape)
        for (const std::string& variable : variables_in(extent))
          if (!size_names_.contains(variable)) size_names_[variable] = names_.fresh(variable);
  }

  Size renamed(const Size& size, bool in_signature) const {
    return substitute(size, [&](const Atom& atom) -> std::optional<Size> {
      const auto found = size_names_.find(atom.name);
      if (found == size_names_.end() || found->second == atom.name) return std::nullopt;
      if (in_signature && roots_.contains(atom.name)) return std::nullopt;
      return Size::variable(found->second, atom.bounds);
    });
  }

  // Whether Python's arithmetic would raise where the graph goes on, and discards the value.
  bool may_divide_by_zero(const Size& size) const {
    const auto is_unsafe = [&](const AtomPtr& atom) {
      const bool divides = atom->kind == Atom::Kind::Quotient || atom->kind == Atom::Kind::Remainder;
      return (divides && atom->operands[1].bounds().low <= 0 && !nonzero_sizes_.contains(atom->operands[1])) ||
             std::ranges::any_of(atom->operands, [&](const Size& operand) { return may_divide_by_zero(operand); });
    };
    return std::ranges::any_of(size.terms(),
                               [&](const Term& term) { return std::ranges::any_of(term.factors, is_unsafe); });
  }

  std::string size(const Size& size) const {
    const std::string spelt = to_string(renamed(size, false));
    return may_divide_by_zero(size) ? primitive("unchecked", "lambda: " + spelt) : spelt;
  }

  std::string sizes(const std::vector<Size>& list) const {
    return tuple(list, [&](const Size& item) { return size(item); });
  }

  // Consumes the parameters that are, or are members of, `name`.
  std::string nested_annotation(const std::string& name, std::span<const Parameter>& rest) const {
    if (rest.front().name == name) {
      Parameter leaf = rest.front();
      rest = rest.subspan(1);
      for (Size& extent : leaf.type.shape) extent = renamed(extent, true);
      return annotation(leaf) + (leaf.default_value ? " = " + spell(*leaf.default_value, leaf.type.dtype) : "");
    }
    const auto continues = [&](const std::string& owner) {
      return !rest.empty() && (rest.front().name + ".").starts_with(owner + ".");
    };
    std::vector<std::string> members;
    while (continues(name)) {
      const std::string member = text("{}.{}", name, members.size());
      members.push_back(continues(member) ? nested_annotation(member, rest) : "tuple[()]");
    }
    return text("tuple[{}]", join(members));
  }

  std::string parameter_list() const {
    std::vector<std::string> list;
    for (std::span rest(function_.parameters); !rest.empty();) {
      if (rest.front().is_keyword_only && std::ranges::count(list, "*") == 0) list.emplace_back("*");
      const std::string root = root_of(rest.front());
      list.push_back(root + ": " + nested_annotation(root, rest));
    }
    return join(list);
  }

  std::string message(const Message& message) const {
    if (message.sizes.empty()) return text("\"{}\"", escaped(to_string(message)));
    std::string spelt;
    auto next = message.sizes.begin();
    const std::string pattern = escaped(message.pattern);
    for (size_t i = 0; i < pattern.size(); ++i) {
      if (pattern[i] == '{')
        spelt += pattern[++i] == '}' ? "{" + size(*next++) + "}" : "{{";
      else
        spelt.append(pattern[i] == '}' ? 2 : 1, pattern[i]);
    }
    return text("f\"{}\"", spelt);
  }

  std::string reference(const Parameter& parameter) const {
    return member_of(roots_.at(root_of(parameter)), parameter);
  }

  const Parameter& parameter_of(Value node) const { return function_.parameters[node.attributes().parameter]; }

  // Such a leaf needs no line of its own. Its spelling may be of a Python number, though the node is typed.
  std::optional<std::string> short_spelling(Value node) const {
    if (node.op() == Op::Constant) return spell(node.attributes().literal, node.type().evaluated_dtype());
    if (node.op() == Op::SizeValue) return size(node.attributes().size);
    if (node.op() == Op::Parameter && parameter_of(node).access != Access::InOut) return reference(parameter_of(node));
    return std::nullopt;
  }

  // Writes the lines that `node` needs, unless they are there, and returns an expression for it.
  std::string define(Value node) {
    if (!values_[node].empty()) return values_[node];
    if (const auto leaf = short_spelling(node)) {
      const Origin spelt = node.op() == Op::Parameter ? parameter_of(node).type.origin : Origin::Weak;
      return values_[node] = spelt == node.type().origin ? *leaf : typed(*leaf, node.type());
    }
    std::vector<std::string> operands;
    for (const Value operand : node->operands) operands.push_back(define(operand));
    if (node.op() == Op::Part && node[0].op() == Op::Region)
      return values_[node] = carried_.at(node[0])[result_position(node[0], node.attributes().parameter)];
    if (node.op() == Op::Part)
      return values_[node] = text("{}[{}]", tuples_.at(node[0]), result_position(node[0], node.attributes().parameter));
    if (node.op() == Op::Region) return values_[node] = tuple(carried_[node] = write_region(node, operands));
    values_[node] = names_.fresh(node.op() == Op::Parameter ? parameter_of(node).name + "_before" : node->name);
    statement(text("{} = {}  # {}{}", values_[node], expression(node, operands),
                   type_and_place(node.type(), node.place()), provenance(node->location)));
    if (node.attributes().parts.empty()) return values_[node];
    tuples_[node] = values_[node];
    return values_[node] += text("[{}]", result_position(node, 0));
  }

  std::string provenance(const Location& at) const {
    if (!at) return "";
    return text(", line {}{}", at.line,
                at.source == function_.location.source ? "" : " of " + escaped(at.source->path));
  }

  std::string expression(Value node, const std::vector<std::string>& operands) {
    const Attributes& attributes = node.attributes();
    const std::string all = join(operands);
    switch (node.op()) {
      case Op::Parameter: return text("np.copy({})", reference(parameter_of(node)));  // a write must not show through
      case Op::Array: return array(node);
      case Op::Iota: return text("np.arange({})", size(node.shape()[0]));
      case Op::Cast:
        if (node.rank() > 0) return text("{}.astype({})", all, element_type(node.type()));
        return typed(all, node.type());
      case Op::Variable:
      case Op::Frozen:
      case Op::Complex: return primitive(node.op(), all);
      case Op::Jvp:
      case Op::Vjp: {
        const auto [variables, results, seeds] = derivative_operands<std::string>(node, operands);
        return primitive(node.op(), text("{}, {}, {}", tuple(variables), tuple(results), tuple(seeds)));
      }
      case Op::Erf:
      case Op::Erfc:
      case Op::Gammaln: modules_.insert("from scipy import special"); return text("special.{}({})", node.op(), all);
      case Op::Broadcast:
      case Op::Reshape: return text("np.{}({}, {})", node.op(), all, sizes(node.shape()));
      case Op::Transpose: return text("np.transpose({}, {})", all, tuple(attributes.axes));
      case Op::Slice:
        return primitive(node.op(), text("{}, {}, {}, {}", all, sizes(attributes.starts), sizes(attributes.steps),
                                         sizes(node.shape())));
      case Op::Shear:
        return primitive(node.op(), text("{}, {}, {}, {}, {}", all, attributes.axes[0], size(attributes.starts[0]),
                                         size(attributes.steps[0]), size(node.shape()[attributes.axes[0] + 1])));
      case Op::Roll: return text("np.roll({}, {}, {})", all, size(-attributes.starts[0]), attributes.axes[0]);
      case Op::Extend: {
        const auto [before, after] = margins_of(node);
        return primitive(node.op(), text("{}, {}, \"{}\", {}, {}", all, attributes.axes[0], attributes.extension,
                                         size(before), size(after)));
      }
      case Op::Update:
        return primitive(node.op(), text("{}, {}, {}", all, sizes(attributes.starts), sizes(attributes.steps)));
      case Op::Reduce:
      case Op::ArgReduce:
      case Op::Scan: return reduction(node, all);
      case Op::Gather: return primitive(node.op(), text("{}, {}", all, attributes.axes[0]));
      case Op::Search:
        return primitive(node.op(), text("{}, {}", all, attributes.combiner == Op::Less ? "False" : "True"));
      case Op::Scatter:
        return primitive(node.op(), text("\"{}\", {}, {}", attributes.combiner, all, attributes.axes[0]));
      case Op::Matmul: return operands[0] + " @ " + operands[1];
      case Op::Transfer: return text("{}({})", node.place(), all);
      default:
        return kind(node.op()) == OpKind::Routine ? primitive(node.op(), all + routine_arguments(node))
                                                  : text("np.{}({})", node.op(), all);
    }
  }

  // Those after its operands.
  std::string routine_arguments(Value node) const {
    const std::vector<int>& axes = node.attributes().axes;
    const RoutineOptions& options = node.attributes().options;
    const auto flag = [](bool is_set) { return std::string(is_set ? ", True" : ", False"); };
    switch (node.op()) {
      case Op::Irfft: return text(", {}, {}", tuple(axes), size(node.shape()[axes.back()]));
      case Op::LuSolve: return text(", {}", options.conjugated ? 2 : options.transposed ? 1 : 0);
      case Op::Substitute: return flag(!options.upper) + flag(options.unit_diagonal);
      case Op::Qr: return flag(options.full_matrices);
      case Op::Eigh: return flag(options.vectors);
      case Op::Svd: return text(", \"{}\"", options.full_matrices ? "full" : options.vectors ? "reduced" : "values");
      default: return axes.empty() ? "" : ", " + tuple(axes);
    }
  }

  std::string primitive(const auto& name, const std::string& arguments) const {
    modules_.insert("import _primitives");
    return text("_primitives.{}({})", name, arguments);
  }

  std::string reduction(Value node, const std::string& operand) {
    const Op combiner = node.attributes().combiner;
    const std::vector<int>& axes = node.attributes().axes;
    // NumPy's functions refuse to take the extreme of nothing, which the graph may do and then discard.
    const bool is_extreme = node.dtype() != DType::Bool && (combiner == Op::Maximum || combiner == Op::Minimum);
    const bool may_refuse = is_extreme && node.op() != Op::Scan && product(reduced_shape(node)).bounds().low <= 0;
    if (may_refuse || (node.op() == Op::ArgReduce && axes.size() != 1))
      return primitive(node.op(), text("\"{}\", {}, {}", combiner, operand, tuple(axes)));
    const bool would_widen = !is_inexact(node.dtype()) && (combiner == Op::Add || combiner == Op::Multiply);
    return text("np.{}({}, axis={}{})", reduction_name(node.op(), combiner, node.dtype()), operand,
                axes.size() == 1 ? join(axes) : tuple(axes), would_widen ? text(", dtype={}", node.dtype()) : "");
  }

  std::string array(Value node) const {
    const Array& array = *node.attributes().array;
    std::vector<std::string> elements;
    elements.reserve(array.count());
    for (int64_t i = 0; i < array.count(); ++i) elements.push_back(spell(array.get(i), array.dtype));
    const std::string flat = text("np.array([{}], dtype={})", join(elements), element_type(node.type()));
    return node.rank() == 1 ? flat : text("{}.reshape({})", flat, sizes(node.shape()));
  }

  void write_outputs() {
    std::vector<std::string> results;
    for (const auto& [value, place, parameter] : function_.outputs) {
      const bool must_move = place == Place::Host && (value.op() != Op::Transfer || value.place() != place);
      if (parameter)
        statement(text("{}[...] = {}", reference(function_.parameters[*parameter]), values_[value]));
      else
        results.push_back(must_move ? text("host({})", values_[value]) : values_[value]);
    }
    statement(results.empty() ? "return" : "return " + join(results));
  }

  const Function& function_;
  const NameSet& hidden_;
  NameSet& modules_;  // the imports that the body needs
  Names names_;
  std::map<std::string, std::string> roots_, size_names_;  // from the user's names to the body's
  std::set<Size> nonzero_sizes_;                           // as checks have made sure
  NodeMap<std::string> values_;
  std::map<Value, std::string> tuples_;                // of the nodes with several results
  std::map<Value, std::vector<std::string>> carried_;  // by the regions
  std::string body_;
};

}  // namespace

std::string print_graph_file(std::span<const Program> programs) {
  NameSet hidden;
  for (const Program& program : programs) {
    hidden.insert(program.function.name);
    for (const Parameter& parameter : program.function.parameters) hidden.insert(root_of(parameter));
  }
  std::erase_if(hidden, [words = vocabulary()](const std::string& name) { return !words.contains(name); });

  NameSet imports;
  if (hidden.contains("special")) imports.insert("from scipy import special");
  if (hidden.contains("_primitives")) imports.insert("import _primitives");
  std::string functions;
  for (const Program& program : programs)
    functions += "\n\n" + FunctionPrinter(program.function, hidden, imports).print();

  std::string file = "import numpy as np\n";
  for (const std::string& line : imports) file += line + "\n";
  for (const std::string& word : hidden) file += text("{} = {}\n", alias_of(word), word);
  return file + functions;
}

}  // namespace ingot::printing
