#include "codegen/scalar/c_printer.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <span>
#include <utility>

namespace ingot::scalar {
namespace {

// Longer expressions get a name.
constexpr size_t longest_inlined = 64;

// How tightly an expression holds together.
enum class Binding : uint8_t { Conditional, Loose, Sum, Product, Prefix, Primary };

struct Text {
  std::string spelt;
  Binding binding = Binding::Primary;
  bool reads_state = false;  // of a variable or of memory, and so must be used before the next effect

  std::string within(Binding needed) const { return binding >= needed ? spelt : "(" + spelt + ")"; }
};

std::pair<const char*, Binding> infix(Code code, bool is_bool) {
  switch (code) {
    case Code::Add: return {"+", Binding::Sum};
    case Code::Subtract: return {"-", Binding::Sum};
    case Code::Multiply: return {"*", Binding::Product};
    case Code::Divide: return {"/", Binding::Product};
    case Code::Remainder: return {"%", Binding::Product};
    case Code::And: return {is_bool ? "&&" : "&", Binding::Loose};
    case Code::Or: return {is_bool ? "||" : "|", Binding::Loose};
    case Code::Xor: return {is_bool ? "!=" : "^", Binding::Loose};
    case Code::ShiftLeft: return {"<<", Binding::Loose};
    case Code::ShiftRight: return {">>", Binding::Loose};
    case Code::Equal: return {"==", Binding::Loose};
    case Code::NotEqual: return {"!=", Binding::Loose};
    case Code::Less: return {"<", Binding::Loose};
    case Code::LessEqual: return {"<=", Binding::Loose};
    default: bug("no infix operator");
  }
}

class Printer {
 public:
  Printer(Writer& w, const Module& module, const Function& function) : w_(w), module_(module), function_(function) {
    count_uses(function.body);
  }

  void print(const std::string& prefix, std::string_view restrict_word) {
    const bool is_kernel = function_.kind == Function::Kind::CudaKernel || function_.kind == Function::Kind::CpuKernel;
    std::vector<std::string> parameters;
    for (const Instruction* parameter : function_.parameters) {
      const std::string qualifier =
          is_kernel && parameter->type.is_pointer && !restrict_word.empty() ? text(" {}", restrict_word) : "";
      parameters.push_back(text("{}{} {}", spell_type(parameter->type), qualifier, declare(*parameter)));
    }
    if (parameters.empty()) parameters.emplace_back("void");
    // What comes before the first line of the graph file is put down to that.
    const auto is_located = [](const Instruction& instruction) { return static_cast<bool>(instruction.location); };
    if (const auto first = std::ranges::find_if(function_.instructions, is_located);
        first != function_.instructions.end())
      w_.attribute_to(first->location);
    if (!function_.comment.empty()) w_.comment(function_.comment);
    w_.list(text("{} {}(", prefix, function_.name), parameters, ") {");
    w_.indented([&] {
      if (!is_kernel)
        for (const Instruction* parameter : function_.parameters)
          if (uses_[parameter->id].count == 0) w_.line("(void){};", texts_[parameter->id].spelt);
      print(function_.body);
    });
    w_.line("}}");
  }

 private:
  struct Uses {
    int count = 0;
    const Instruction* last = nullptr;
    const Block* block = nullptr;  // of the last
  };

  void count_uses(const Block& block) {
    for (const Instruction* instruction : block) {
      for (const Instruction* operand : instruction->operands) {
        // A loop evaluates its bounds on every trip, and an integer extreme names each operand twice.
        const bool is_extreme = instruction->code == Code::Minimum || instruction->code == Code::Maximum;
        const bool repeats = instruction->code == Code::For || (is_extreme && !is_float(instruction->type.element));
        uses_[operand->id] = {uses_[operand->id].count + (repeats ? 2 : 1), instruction, &block};
      }
      count_uses(instruction->body);
      count_uses(instruction->otherwise);
    }
  }

  std::string declare(const Instruction& instruction) {
    const std::string& wish = instruction.name;
    const std::string suffix = wish.ends_with('_') ? "_" : "";
    const std::string stem = wish.empty() ? "t" : wish.substr(0, wish.size() - suffix.size());
    std::string name = wish;
    while (name.empty() || !names_.insert(name).second) name = text("{}{}{}", stem, ++name_counts_[stem], suffix);
    texts_[instruction.id] = {name};
    return name;
  }

  // A small i64 needs no suffix, unless `sets_type`: nothing beside it says in what type C is to compute.
  Text use(const Instruction* operand, bool sets_type = false) {
    if (operand->code == Code::Symbol) return {address_of(module_, operand->text), Binding::Prefix};
    if (operand->code == Code::Constant) {
      const DType dtype = operand->type.element;
      const bool is_plain = dtype == DType::I64 && !sets_type && fits(operand->integer(), DType::I32);
      const std::string spelt = spell_constant(operand->literal, is_plain ? DType::I32 : dtype);
      return {spelt, spelt.starts_with('-') || spelt.starts_with('(') ? Binding::Prefix : Binding::Primary};
    }
    std::erase(pending_, operand);
    reads_state_ |= texts_[operand->id].reads_state;
    return texts_[operand->id];
  }

  std::string arguments(std::span<const Instruction* const> operands) {
    return join(operands, [&](const Instruction* operand) { return use(operand).spelt; });
  }

  std::string element(const Instruction& access, int lanes) {
    const std::string pointer = use(access.operands[0]).within(Binding::Primary);
    const Text index = use(access.operands[1]);
    const Type type{access.operands[0]->type.element, lanes};
    if (lanes > 1)
      return text("*({}{}*)({} + {})", access.code == Code::Load ? "const " : "", spell_type(type), pointer,
                  index.within(Binding::Product));
    if (access.flags.is_volatile) return text("((const volatile {}*){})[{}]", spell_type(type), pointer, index.spelt);
    return text("{}[{}]", pointer, index.spelt);
  }

  Text load(const Instruction& instruction) {
    const Type& type = instruction.type;
    const std::string loaded = element(instruction, type.lanes);
    if (instruction.operands.size() == 2) return {loaded, type.lanes > 1 ? Binding::Prefix : Binding::Primary};
    const std::string zero =
        type.lanes > 1 ? spell_type(type) + "{}" : spell_constant(convert(Integer{0}, type.element), type.element);
    return {text("{} ? {} : {}", use(instruction.operands[2]).within(Binding::Loose), loaded, zero),
            Binding::Conditional};
  }

  Text operation(const Instruction& instruction) {
    const DType dtype = instruction.type.element;
    const bool is_logic = dtype == DType::Bool && (instruction.code == Code::And || instruction.code == Code::Or);
    const auto [symbol, binding] = infix(instruction.code, dtype == DType::Bool);
    // Around the operators whose precedence nobody remembers, parentheses are spelt out.
    const auto side = [&](size_t i, Binding needed) {
      const Instruction* operand = instruction.operands[i];
      const bool is_comparison = operand->code >= Code::Equal && operand->code <= Code::LessEqual;
      if (is_logic && (is_comparison || operand->code == instruction.code)) needed = Binding::Loose;
      const bool is_shifted = i == 0 && (instruction.code == Code::ShiftLeft || instruction.code == Code::ShiftRight);
      return use(operand, is_shifted).within(needed);
    };
    const Binding loose = dtype == DType::Bool ? Binding::Sum : Binding::Prefix;
    const std::string left = side(0, binding == Binding::Loose ? loose : binding);
    const std::string right = side(1, binding == Binding::Loose ? loose
                                      : binding == Binding::Sum ? Binding::Product
                                                                : Binding::Prefix);
    return {text("{} {} {}", left, symbol, right), binding};
  }

  Text extreme(const Instruction& instruction) {
    const bool is_maximum = instruction.code == Code::Maximum;
    const DType dtype = instruction.type.element;
    if (is_float(dtype))
      return {text("{}_nan{}({})", is_maximum ? "max" : "min", dtype == DType::F64 ? "_f64" : "",
                   arguments(instruction.operands))};
    const std::string a = use(instruction.operands[0]).within(Binding::Prefix);
    const std::string b = use(instruction.operands[1]).within(Binding::Prefix);
    return {text("{} {} {} ? {} : {}", a, is_maximum ? ">" : "<", b, a, b), Binding::Conditional};
  }

  Text expression(const Instruction& instruction) {
    const auto operand = [&](size_t i, Binding needed) { return use(instruction.operands[i]).within(needed); };
    const Type& type = instruction.type;
    switch (instruction.code) {
      case Code::Negate: return {"-" + operand(0, Binding::Primary), Binding::Prefix};
      case Code::Not: return {(type.element == DType::Bool ? "!" : "~") + operand(0, Binding::Prefix), Binding::Prefix};
      case Code::BitWidth: return {text("bit_width({})", arguments(instruction.operands))};
      case Code::Minimum:
      case Code::Maximum: return extreme(instruction);
      case Code::Select: {
        const std::string condition = operand(0, Binding::Loose);
        const std::string if_true =
            use(instruction.operands[1], instruction.operands[2]->code == Code::Constant).within(Binding::Loose);
        return {text("{} ? {} : {}", condition, if_true, operand(2, Binding::Loose)), Binding::Conditional};
      }
      case Code::Convert: return {text("({}){}", spell_type(type), operand(0, Binding::Prefix)), Binding::Prefix};
      case Code::Bitcast:
        return {
            text("{}_as_{}({})", instruction.operands[0]->type.element, type.element, arguments(instruction.operands))};
      case Code::Math:
      case Code::Call: return {text("{}({})", instruction.text, arguments(instruction.operands))};
      case Code::CallRuntime:
        return {text("{}->{}({})", operand(0, Binding::Primary), instruction.text,
                     arguments(std::span(instruction.operands).subspan(1)))};
      case Code::Extract: return {text("{}.lane[{}]", operand(0, Binding::Primary), instruction.integer())};
      case Code::Get: return use(instruction.operands[0]);
      case Code::Load: return load(instruction);
      default: return operation(instruction);
    }
  }

  Text value(const Instruction& instruction) {
    reads_state_ = instruction.code == Code::Get || instruction.code == Code::Load;
    Text result = expression(instruction);
    // C computes with narrow integers as with int.
    const bool is_narrow = is_integer(instruction.type.element) && byte_size(instruction.type.element) < 4;
    if (is_narrow && instruction.code >= Code::Add && instruction.code <= Code::ShiftRight)
      result = {text("({}){}", spell_type(instruction.type), result.within(Binding::Prefix)), Binding::Prefix};
    result.reads_state = reads_state_;
    return result;
  }

  void define(const Instruction& instruction, const Text& definition) {
    show_source(instruction.location);
    const std::string type = spell_type(instruction.type);
    w_.line("{} {} = {};", instruction.type.is_pointer ? type + " const" : "const " + type, declare(instruction),
            definition.spelt);
  }

  void show_source(const Location& at) {
    if (!at || (at.source == shown_.source && at.line == shown_.line)) return;
    shown_ = at;
    const std::string line = at.source->line(at.line);
    const size_t indent = std::min(line.find_first_not_of(" \t"), line.size());
    constexpr size_t widest = 400;
    w_.comment(text("line {}: {}", at.line, line.size() > widest ? "" : line.substr(indent)));
  }

  // Called between spelling a statement's operands and writing it.
  void settle_pending() {
    for (const Instruction* instruction : std::exchange(pending_, {}))
      define(*instruction, Text(texts_[instruction->id]));
  }

  void effect(const std::string& statement) {
    settle_pending();
    w_.line("{};", statement);
  }

  void print(const Block& block) {
    for (const Instruction* instruction : block) print(*instruction, block);
  }

  void print(const Instruction& instruction, const Block& block) {
    const auto operand = [&](size_t i) { return use(instruction.operands[i]).spelt; };
    w_.attribute_to(instruction.location);
    switch (instruction.code) {
      case Code::Variable: {
        const std::string first = operand(0);
        return w_.line("{} {} = {};", spell_type(instruction.type), declare(instruction), first);
      }
      case Code::Array: return print_array(instruction);
      case Code::AtomicMin: return effect(text("atomic_min({})", arguments(instruction.operands)));
      case Code::Set: return effect(operand(0) + " = " + operand(1));
      case Code::Store: return print_store(instruction);
      case Code::If: return print_branch(instruction);
      case Code::For: return print_loop(instruction);
      case Code::Return: return effect(leaving(instruction));
      case Code::Break: return effect("break");
      case Code::Barrier: return effect("__syncthreads()");
      case Code::Comment: return w_.comment(instruction.text);
      default: return print_value(instruction, block);
    }
  }

  void print_array(const Instruction& array) {
    const std::string element = spell_type({array.type.element});
    if (!array.flags.is_pooled)
      return w_.line("{}{} {}[{}];", array.flags.is_shared ? "__shared__ " : "", element, declare(array),
                     array.integer());
    if (names_.insert("pool").second) w_.line("extern __shared__ __align__(16) uint8_t pool[];");
    w_.line("{0}* const {1} = ({0}*)(pool + {2});", element, declare(array), array.offset);
  }

  // A directive puts a whole statement down to one line.
  bool would_lose_line(const Instruction& inlined, const Instruction& user) const {
    const Location& at = inlined.location;
    return w_.marks_lines() && at && (at.source != user.location.source || at.line != user.location.line);
  }

  void print_value(const Instruction& instruction, const Block& block) {
    const Text definition = value(instruction);
    const Uses& uses = uses_[instruction.id];
    if (uses.count == 0) return effect(definition.spelt);
    const bool is_used_once_here = uses.count == 1 && uses.block == &block && instruction.type.lanes == 1;
    const bool is_inlined = instruction.is_pure() && instruction.name.empty() && is_used_once_here &&
                            definition.spelt.size() <= longest_inlined && !would_lose_line(instruction, *uses.last);
    if (is_inlined || instruction.code == Code::Extract) {
      texts_[instruction.id] = definition;
      if (definition.reads_state) pending_.push_back(&instruction);
      return;
    }
    if (!instruction.is_pure()) settle_pending();
    define(instruction, definition);
  }

  void print_store(const Instruction& store) {
    const int lanes = static_cast<int>(store.operands.size()) - 2;
    // A choice between a narrow integer and a literal is an int, which braces do not narrow.
    const std::string values = join(std::span(store.operands).subspan(2), [&](const Instruction* operand) {
      const Text lane = use(operand);
      const bool widens = lanes > 1 && lane.binding == Binding::Conditional && byte_size(operand->type.element) < 4;
      return widens ? text("({})({})", spell_type(operand->type), lane.spelt) : lane.spelt;
    });
    show_source(store.location);
    const std::string packed = text("{}{{{{{}}}}}", spell_type({store.operands[0]->type.element, lanes}), values);
    effect(text("{} = {}", element(store, lanes), lanes == 1 ? values : packed));
  }

  void print_branch(const Instruction& branch, const char* lead = "") {
    const std::string opening = text("{}if ({})", lead, use(branch.operands[0]).spelt);
    settle_pending();
    const Block& body = branch.body;
    const Block& otherwise = branch.otherwise;
    if (*lead == '\0' && otherwise.empty() && body.size() == 1 && body[0]->code == Code::Return)
      return w_.line("{} {};", opening, leaving(*body[0]));
    w_.line("{} {{", opening);
    w_.indented([&] { print(body); });
    if (otherwise.size() == 1 && otherwise[0]->code == Code::If) return print_branch(*otherwise[0], "} else ");
    if (!otherwise.empty()) w_.line("}} else {{");
    w_.indented([&] { print(otherwise); });
    w_.line("}}");
  }

  std::string leaving(const Instruction& statement) {
    return statement.operands.empty() ? "return" : "return " + use(statement.operands[0]).spelt;
  }

  void print_loop(const Instruction& loop) {
    settle_pending();
    const std::string counter = declare(loop);
    // The layout has unrolled what is worth it; more would only take time to compile.
    if (loop.flags.is_uniform) w_.line("#pragma unroll 1");
    w_.block(text("for ({} {} = {}; {} < {}; {} += {})", spell_type(loop.type), counter, use(loop.operands[0]).spelt,
                  counter, use(loop.operands[1]).spelt, counter, use(loop.operands[2]).spelt),
             [&] { print(loop.body); });
  }

  Writer& w_;
  const Module& module_;
  const Function& function_;
  std::vector<Uses> uses_{function_.instructions.size()};
  std::vector<Text> texts_{function_.instructions.size()};
  std::vector<const Instruction*> pending_;  // inlined, reading state, and not yet used
  bool reads_state_ = false;                 // of the expression being spelt
  std::set<std::string> names_;
  std::map<std::string, int> name_counts_;
  Location shown_;
};

}  // namespace

std::string address_of(const Module& module, const std::string& symbol) {
  const auto global = std::ranges::find(module.globals, symbol, &Global::name);
  return global != module.globals.end() && global->kind == Global::Kind::Record ? "&" + symbol : symbol;
}

std::string spell_type(const Type& type) {
  std::string name = text("{}_t", numpy_name(type.element));
  if (type.element == DType::Bool) name = "bool";
  if (is_float(type.element)) name = type.element == DType::F32 ? "float" : "double";
  if (!type.c_name.empty()) name = type.c_name;
  if (type.lanes > 1) return text("Pack<{}, {}>", name, type.lanes);
  return type.is_pointer ? text("{}{}*", type.is_const ? "const " : "", name) : name;
}

std::string spell_constant(const Literal& value, DType dtype) {
  if (dtype == DType::Bool) return to_double(value) != 0 ? "true" : "false";
  if (is_float(dtype)) {
    const double number = to_double(value);
    if (std::isfinite(number)) return spell(value, dtype) + (dtype == DType::F32 ? "f" : "");
    return text("{}{}{}", std::signbit(number) ? "-" : "", dtype == DType::F64 ? "(double)" : "",
                std::isnan(number) ? "NAN" : "INFINITY");
  }
  const Integer whole = std::get<Integer>(value);
  const char* suffix = dtype == DType::U32 ? "u" : dtype == DType::U64 ? "ull" : dtype == DType::I64 ? "ll" : "";
  // The least integer is the negation of a literal that is too large.
  if (whole < 0 && whole == lowest(dtype)) return text("({}{} - 1)", decimal(whole + 1), suffix);
  return decimal(whole) + suffix;
}

void print_function(Writer& w, const Module& module, const Function& function, const std::string& prefix,
                    std::string_view restrict_word) {
  Printer(w, module, function).print(prefix, restrict_word);
}

}  // namespace ingot::scalar
