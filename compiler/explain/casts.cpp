// The casts in each step, and the ones that cost a single-precision program its speed.
#include <algorithm>

#include "compiler/explain/account.h"
#include "ir/print/words.h"
#include "ir/region.h"

namespace ingot::explaining {
namespace {

using Spot = std::tuple<const Source*, int, int>;

Spot spot_of(Value node) { return {node->location.source.get(), node->location.line, node->location.column}; }

Value beneath_views(Value node) { return kind(node.op()) == OpKind::View ? beneath_views(node[0]) : node; }

// As the user knows it, or empty.
std::string name_of(Value node, const Function& function) {
  while (node->name.empty() && (kind(node.op()) == OpKind::View || node.op() == Op::Transfer)) node = node[0];
  const bool is_plain = node.op() == Op::Parameter || node.op() == Op::SizeValue;
  return is_plain ? printing::describe(node, function) : node->name;
}

constexpr const char* counter_name = "the loop's counter";

bool is_counter(const std::string& size, const Item& item) {
  return item.parent != nullptr &&
         (size == to_string(item.parent->as<RegionStep>()->region->counter) || is_counter(size, *item.parent));
}

// The casts that the host makes of scalars for a step, as one remark. Empty if there are none.
std::string scalar_casts(const Item& item) {
  std::set<Value> scalars;
  for (const Value node : item.step->nodes)
    for (const Value operand : node->operands)
      if (operand.place() == Place::Immediate) scalars.insert(operand);
  std::set<Value> converted;
  std::set<std::string> names;
  std::set<DType> dtypes;
  for (auto next = scalars.end(); next != scalars.begin();) {
    const Value node = *--next;
    scalars.insert(node->operands.begin(), node->operands.end());
    const bool is_beneath = converted.contains(node);
    if (!is_beneath && (node.op() != Op::Cast || !is_inexact(node.dtype()))) continue;
    converted.insert(node->operands.begin(), node->operands.end());
    if (!is_beneath) dtypes.insert(node.dtype());
    if (node.op() == Op::Parameter) names.insert(name_of(node, item.owner->function));
    for (const std::string& size : printing::variables_in(node.attributes().size))
      names.insert(is_counter(size, item) ? counter_name : size);
  }
  // A kernel that makes all trips converts the counter itself.
  if (dtypes.empty() || (makes_all_trips(*item.step) && names.erase(counter_name) > 0 && names.empty())) return "";
  return text("{} to {}: the host converts a scalar once, to the type that it meets",
              names.empty() ? "a scalar" : join(names), join(dtypes));
}

class CastFinder {
 public:
  explicit CastFinder(const Function& written) {
    for_each_body(written, [&](const Function& body) {
      for (const Value node : live_nodes(body))
        if (node.op() == Op::Cast) asked_for_.emplace(spot_of(node), node.dtype());
    });
  }

  void add_remarks(Item& item, const Account& account) const {
    std::set<std::string> said;
    for (const Value node : item.step->nodes) {
      if (node.op() != Op::Cast || node.place() == Place::Immediate || !node->location) continue;
      const std::string name = name_of(node[0], item.owner->function);
      std::string words = text("{}{}{} to {} on {}: {}", name, name.empty() ? "" : " from ", node[0].dtype(),
                               node.dtype(), account.spell_lines({&node->location, 1}), reason(node, item.step->nodes));
      if (said.insert(words).second) item.remark(Remark::Kind::Cast, std::move(words));
    }
    if (std::string words = scalar_casts(item); !words.empty()) item.remark(Remark::Kind::Cast, std::move(words));
  }

 private:
  std::string reason(Value cast, const std::vector<Value>& neighbours) const {
    if (asked_for_.contains({spot_of(cast), cast.dtype()})) return "the line, or a function that it calls, asks for it";
    const auto is_it = [&](Value operand) { return beneath_views(operand) == cast; };
    for (const Value user : neighbours)
      if (kind(user.op()) != OpKind::View && user.op() != Op::Cast && std::ranges::any_of(user->operands, is_it))
        return text("{} works in {}", user.op(), cast.dtype());
    return text("a later step works in {}", cast.dtype());
  }

  std::set<std::pair<Spot, DType>> asked_for_;
};

// What has reached a node from outside the one operator or call that it is a part of.
struct Meeting {
  Value narrow, wide;
};

Meeting meeting_at(Value node, const NodeMap<Meeting>& earlier) {
  const auto is_narrow = [](Value x) {
    return is_inexact(x.dtype()) && !is_double(x.dtype()) && x.type().origin == Origin::Data && x.rank() > 0;
  };
  Meeting meeting;
  for (const Value operand : node->operands) {
    if (spot_of(operand) == spot_of(node)) {
      const auto [narrow, wide] = earlier[operand];
      meeting = {narrow ? narrow : meeting.narrow, wide ? wide : meeting.wide};
      continue;
    }
    if (is_narrow(operand)) meeting.narrow = operand;
    // Equal constants are one node, so one that the library wrote may seem to come from anywhere.
    const bool may_be_own =
        beneath_views(operand).op() == Op::Constant && std::ranges::none_of(node->operands, is_narrow);
    if (is_double(operand.dtype()) && operand.type().origin != Origin::Weak && !may_be_own) meeting.wide = operand;
  }
  return meeting;
}

std::string remedy(Value wide, const Function& body) {
  const std::string_view narrow = to_string(is_complex(wide.dtype()) ? DType::C64 : DType::F32);
  if (wide.type().origin == Origin::Sizes && body.graph->default_float() == DType::F64)
    return "the default float is f64 here, and --float f32 changes that";
  if (wide.op() == Op::Constant)
    return "give the constant the narrower type, or write a plain Python number, which widens nothing";
  if (wide.op() == Op::Parameter && wide.place() == Place::Immediate)
    return text("declared as `{}`, it would take the type that it meets",
                is_complex(wide.dtype()) ? "complex" : "float");
  return text(".astype({}) on the wider operand prevents that; an explicit cast of the other says that it is meant",
              narrow);
}

}  // namespace

void account_for_casts(Account& account) {
  const CastFinder finder(account.written);
  for (Item& item : account.items)
    if (item.as<RegionStep>() == nullptr) finder.add_remarks(item, account);
}

// A cast that meets no other double, as in x.astype(f64), is taken to be meant.
void warn_of_widening(Account& account) {
  std::set<std::pair<const Source*, int>> warned;
  for_each_body(account.written, [&](const Function& body) {
    NodeMap<Meeting> meetings(*body.graph);
    for (const Value node : live_nodes(body)) {
      if (kind(node.op()) > OpKind::Routine || !node->location) continue;
      const Meeting& meeting = meetings[node] = meeting_at(node, meetings);
      if (!meeting.narrow || !meeting.wide || !is_double(node.dtype()) ||
          !warned.emplace(node->location.source.get(), node->location.line).second)
        continue;
      const auto spell_operand = [&](Value x) {
        const std::string name = name_of(x, body);
        return name.empty() ? text("{} data", x.dtype()) : text("{} ({})", name, x.dtype());
      };
      account.warnings.push_back(render_warning(node->location,
                                                text("{} is widened to double precision, because it meets {}",
                                                     spell_operand(meeting.narrow), spell_operand(meeting.wide)),
                                                remedy(beneath_views(meeting.wide), body)));
    }
  });
}

}  // namespace ingot::explaining
