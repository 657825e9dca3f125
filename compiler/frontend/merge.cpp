// Each side becomes a region that carries what it computed. What both sides had at hand is just selected.
#include "compiler/frontend/merge.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "compiler/frontend/aliases.h"
#include "ir/build.h"

namespace ingot::frontend {
namespace {

class Merger {
 public:
  Merger(Tracer& tracer, Variables& variables, Value condition, std::array<const Snapshot*, 2> sides)
      : tracer_(tracer), variables_(variables), condition_(condition), sides_(sides) {}

  void run() {
    std::set<std::string> names;
    std::vector<Tensor> written;
    for (const Snapshot* side : sides_) {
      for (const std::string& name : std::views::keys(side->names)) names.insert(name);
      for (const Tensor& whole : std::views::keys(side->written))
        if (side == sides_[0] || !sides_[0]->value_of(whole)) written.push_back(whole);
    }
    std::erase_if(written, [&](const Tensor& whole) { return sides_[0]->spoils(whole) || sides_[1]->spoils(whole); });
    for (const Tensor& whole : written) {
      const Value before = cast(whole.read(), whole.type().dtype);
      const auto after = [&](const Snapshot* side) { return side->value_of(whole) ? side->value_of(whole) : before; };
      choices_.push_back({{after(sides_[0]), after(sides_[1])}, before.type(), before->name, before});
    }
    for (const std::string& name : names) plan(name);

    decide();
    for (const Snapshot* side : sides_) side->trace.writes.spoil();
    for (size_t i = 0; i < written.size(); ++i) WriteJournal::replace(written[i], choices_[i].chosen);
    Aliases aliases;
    std::vector<Value> chosen;
    for (const Choice& choice : choices_) {
      aliases.add(choice.objects[0], choice.objects[1]);
      chosen.push_back(choice.chosen);
    }
    const Objects objects = aliases.holding(chosen);
    for (const auto& [name, held, numbers] : plans_) {
      Objects leaves = held[0]->leaves;
      for (const auto& [leaf, number] : numbers) leaves[leaf] = objects[number];
      const Object merged = held[0]->with_leaves(leaves);
      for (const Held* side : held) tracer_.list_copies().note(merged, side->object);
      variables_.assign(name, merged);
    }
  }

 private:
  struct Choice {
    std::array<Value, 2> values;  // null for a side after which it is not read
    Type type;
    std::string name;
    Value chosen;                   // so far
    std::array<Object, 2> objects;  // of a name's leaf
  };

  struct Plan {
    std::string name;
    std::array<const Held*, 2> held;
    std::map<size_t, size_t> choices;  // by leaf
  };

  void plan(const std::string& name) {
    const auto find = [&](const Snapshot* side) {
      return side->names.contains(name) ? &side->names.at(name) : nullptr;
    };
    const std::array held{find(sides_[0]), find(sides_[1])};
    const Held* some = held[held[0] != nullptr ? 0 : 1];
    const Held* other = held[held[1] != nullptr ? 1 : 0];
    Plan plan{name, {some, other}};
    const auto refuse = [&](const Object& a, const Object& b) {
      const std::string subject = name.starts_with('<') ? "the result" : "'" + name + "'";
      variables_.assign(name, a.is<Lost>() ? a
                              : b.is<Lost>()
                                  ? b
                                  : lose(Error(tracer_.graph().here(),
                                               "this condition is known only at the call, so {} needs one type "
                                               "and shape, but it is {} on one side and {} on the other",
                                               subject, describe(a), describe(b))));
    };
    const Object* before = variables_.find(name);
    if (before != nullptr && is_same_object(*before, some->object) && is_same_object(*before, other->object)) return;
    if (!some->has_form_of(*other)) return refuse(some->object, other->object);
    for (size_t i = 0; i < some->leaves.size(); ++i) {
      const Value a = some->values[i];
      const Value b = other->values[i];
      const bool is_one = is_same_object(some->leaves[i], other->leaves[i]);
      const bool is_older =
          some->leaves[i].is<Tensor>() ? some != other : !a || tracer_.is_outside(a, sides_[0]->trace);
      if (is_one && is_older) continue;
      const std::optional<Type> type = a && b ? common_type(a, b) : std::nullopt;
      if (!type || !std::ranges::equal(a.shape(), b.shape(), provably_equal))
        return refuse(some->leaves[i], other->leaves[i]);
      plan.choices[i] = choices_.size();
      choices_.push_back(
          {{held[0] != nullptr ? a : Value(), held[1] != nullptr ? b : Value()},
           *type,
           name.starts_with('<') || is_assignment_flag(name) ? "" : name,
           {},
           {held[0] != nullptr ? some->leaves[i] : None(), held[1] != nullptr ? other->leaves[i] : None()}});
    }
    plans_.push_back(std::move(plan));
  }

  bool is_computed(const Choice& choice, int side) const {
    return choice.values[side] && choice.values[side] != choice.chosen &&
           !tracer_.is_outside(choice.values[side], sides_[side]->trace);
  }

  // A Python integer that does not fit is no error on the side that is not taken.
  Value conformed(const Choice& choice, int side) const {
    const Value x = choice.values[side];
    return conform(tracer_, literal_of(x) != nullptr ? x : cast(x, choice.type.dtype, choice.type.origin), choice.type);
  }

  void decide() {
    std::array<std::vector<Choice*>, 2> computed;
    for (Choice& choice : choices_) {
      std::vector<Value> at_hand;
      for (const int side : {0, 1}) {
        if (is_computed(choice, side))
          computed[side].push_back(&choice);
        else if (choice.values[side])
          at_hand.push_back(conformed(choice, side));
      }
      if (at_hand.size() == 2 && at_hand[0] != at_hand[1])
        choice.chosen = where(condition_, at_hand[0], at_hand[1]);
      else if (!at_hand.empty() || !choice.chosen)
        choice.chosen = at_hand.empty() ? zeros(tracer_.graph(), choice.type) : at_hand[0];
    }
    for (const int side : {0, 1}) {
      std::vector<Carry> carries;
      // In one trip, what is carried is what it started as, and so can be updated in place.
      for (const Choice* choice : computed[side])
        carries.push_back({choice->chosen, conformed(*choice, side),
                           kind(choice->chosen.op()) == OpKind::View || tracer_.is_immediate(choice->chosen)
                               ? Value()
                               : choice->chosen,
                           choice->name});
      const Value is_taken = side == 0 ? condition_ : elementwise(Op::Invert, {condition_});
      const bool is_immediate = tracer_.is_immediate(condition_);
      Region region{.is_branch = true};
      if (is_immediate) region.trips = side == 0 ? tracer_.count(condition_) : 1 - tracer_.count(condition_);
      const std::vector<Value> results =
          tracer_.close(std::move(region), is_immediate ? Value() : is_taken, sides_[side]->trace, carries);
      for (size_t i = 0; i < results.size(); ++i) computed[side][i]->chosen = results[i];
    }
  }

  Tracer& tracer_;
  Variables& variables_;
  Value condition_;
  std::array<const Snapshot*, 2> sides_;
  std::vector<Choice> choices_;  // the written tensors come first
  std::vector<Plan> plans_;
};

}  // namespace

void merge(Tracer& tracer, Variables& variables, Value condition, const Snapshot& if_true, const Snapshot& if_false) {
  Merger(tracer, variables, condition, {&if_true, &if_false}).run();
}

}  // namespace ingot::frontend
