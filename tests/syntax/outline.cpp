#include "tests/syntax/outline.h"

namespace ingot::syntax {
namespace {

struct Outliner {
  template <class Item>
  std::string each(const std::vector<Item>& items) const {
    return join(items, [this](const Item& item) { return " " + (*this)(item); }, "");
  }

  std::string form(std::string_view head, const auto&... parts) const {
    return "(" + (std::string(head) + ... + (" " + outline(parts))) + ")";
  }

  std::string operator()(const ExpressionPtr& e) const { return e ? std::visit(*this, e->node) : "_"; }
  std::string operator()(const Statement& s) const { return std::visit(*this, s.node); }

  std::string operator()(const Name& e) const { return e.id; }
  std::string operator()(NoneLiteral) const { return "None"; }
  std::string operator()(EllipsisLiteral) const { return "..."; }
  std::string operator()(BoolLiteral e) const { return e.value ? "True" : "False"; }
  std::string operator()(const NumberLiteral& e) const {
    constexpr DType by_alternative[] = {DType::I64, DType::F64, DType::C128};
    return spell(e.value, by_alternative[e.value.index()]);
  }
  std::string operator()(const StringLiteral& e) const { return "<" + e.value + ">"; }
  std::string operator()(const FormattedString& e) const { return form("format" + each(e.parts)); }
  std::string operator()(const Tuple& e) const { return form("tuple" + each(e.items)); }
  std::string operator()(const List& e) const { return form("list" + each(e.items)); }
  std::string operator()(const Starred& e) const { return "*" + outline(e.value); }
  std::string operator()(const Unary& e) const { return form(to_string(e.op), e.operand); }
  std::string operator()(const Binary& e) const { return form(to_string(e.op), e.left, e.right); }
  std::string operator()(const Comparison& e) const {
    return form(join(e.ops, [](Operator op) { return to_string(op); }) + each(e.operands));
  }
  std::string operator()(const Conditional& e) const { return form("if", e.condition, e.if_true, e.if_false); }
  std::string operator()(const Attribute& e) const { return form("." + e.name, e.object); }
  std::string operator()(const Subscript& e) const { return form("at", e.object, e.index); }
  std::string operator()(const Slice& e) const { return form(":", e.start, e.stop, e.step); }
  std::string operator()(const Lambda& e) const { return (*this)(*e.function); }
  std::string operator()(const Call::Keyword& k) const { return k.name + "=" + outline(k.value); }
  std::string operator()(const Call& e) const {
    return form("call " + outline(e.callee) + each(e.positional) + each(e.keywords));
  }
  std::string operator()(const Comprehension::Clause& c) const {
    return form("for " + outline(c.target) + " " + outline(c.iterable) + each(c.conditions));
  }
  std::string operator()(const Comprehension& e) const { return form("each " + outline(e.element) + each(e.clauses)); }

  std::string operator()(const Parameter& p) const {
    constexpr const char* marks[] = {"/", "", "*", "!"};
    return marks[static_cast<int>(p.kind)] + p.name + (p.annotation ? ":" + outline(p.annotation) : "") +
           (p.default_value ? "=" + outline(p.default_value) : "");
  }
  std::string operator()(const Function& f) const {
    return form("def " + f.name + each(f.parameters), f.returns, f.body);
  }

  std::string operator()(const Evaluate& s) const { return outline(s.value); }
  std::string operator()(const Assign& s) const { return form("=" + each(s.targets), s.value); }
  std::string operator()(const AugmentedAssign& s) const {
    return form(text("{}=", to_string(s.op)), s.target, s.value);
  }
  std::string operator()(const Return& s) const { return form("return", s.value); }
  std::string operator()(const If& s) const { return form("if", s.condition, s.body, s.otherwise); }
  std::string operator()(const For& s) const { return form("for", s.target, s.iterable, s.body, s.otherwise); }
  std::string operator()(const While& s) const { return form("while", s.condition, s.body, s.otherwise); }
  std::string operator()(Break) const { return "break"; }
  std::string operator()(Continue) const { return "continue"; }
  std::string operator()(Pass) const { return "pass"; }
  std::string operator()(const Assert& s) const { return form("assert", s.condition, s.message); }
  std::string operator()(const Define& s) const { return (*this)(*s.function); }
  std::string operator()(const ImportedName& n) const { return n.alias ? *n.alias + "=" + n.name : n.name; }
  std::string operator()(const Import& s) const { return form("import" + each(s.modules)); }
  std::string operator()(const ImportFrom& s) const { return form("from " + s.module + each(s.names)); }
};

}  // namespace

std::string outline(const ExpressionPtr& expression) { return Outliner{}(expression); }
std::string outline(const Block& block) { return "{" + join(block, Outliner{}, " ") + "}"; }

}  // namespace ingot::syntax
