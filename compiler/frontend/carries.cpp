#include "compiler/frontend/carries.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "compiler/frontend/aliases.h"
#include "ir/build.h"

namespace ingot::frontend {
namespace {

constexpr int most_rehearsals = 20;

bool is_hidden(const std::string& name) { return name.starts_with('<'); }

std::string label(const std::string& name) {
  if (is_assignment_flag(name)) return "is_assigned";
  return is_hidden(name) ? name.substr(1, name.size() - 2) : name;
}

// Other pairs are checked at the call.
bool plainly_differ(const Size& a, const Size& b) {
  const Size difference = a - b;
  return difference != 0 && std::ranges::all_of(difference.terms(), [](const Term& term) {
           return std::ranges::all_of(term.factors,
                                      [](const AtomPtr& atom) { return atom->kind == Atom::Kind::Variable; });
         });
}

// What a name is from trip to trip.
struct Carried {
  struct Leaf {
    Type type;
    Value first;
    Object start, end;  // before the loop, or None; and after a trip
    Object stand_in;
    Value placeholder;
  };
  Held model;
  std::map<size_t, Leaf> leaves;
  std::optional<Lost> at_start, at_end;
  Object end;  // after a trip

  bool has_types_of(const Carried& other) const {
    const auto same = [](const auto& a, const auto& b) { return a.first == b.first && a.second.type == b.second.type; };
    return std::ranges::equal(leaves, other.leaves, same) && at_start.has_value() == other.at_start.has_value() &&
           at_end.has_value() == other.at_end.has_value();
  }

  Object standing_in(ListCopies& copies) const {
    Objects all = model.leaves;
    for (const auto& [number, leaf] : leaves) all[number] = leaf.stand_in;
    Object stand_in = model.with_leaves(all);
    copies.note(stand_in, model.object);
    copies.note(stand_in, end);
    return stand_in;
  }
};

class Roller {
 public:
  Roller(Tracer& tracer, Scope& scope, const LoopBody& body)
      : tracer_(tracer), scope_(scope), variables_(scope), body_(body) {
    for (const auto& [name, object] : scope.names) before_.emplace(name, Held(tracer, object));
    // The first trip's constants must not decide anything.
    for (const std::string& name : body.assigned)
      if (before_.contains(name) && before_.at(name).object.is<Number>())
        names_.emplace(name, carried(name, before_.at(name), true));
    aliases_ = aliases_of(names_);
  }

  void settle() {
    for (int rehearsals = 1; !rehearse_once() || rehearsals == 1; ++rehearsals)
      if (rehearsals == most_rehearsals) throw Error(at_, "the types of what this loop carries do not settle");
  }

  bool run() {
    settle();
    if (body_.region.trips && body_.region.trips->constant() && touches_only_numbers()) return false;
    close();
    return true;
  }

 private:
  bool varies(const Shape& shape) const {
    return std::ranges::any_of(shape,
                               [&](const Size& size) { return tracer_.follows_counter(size, body_.region.counter); });
  }

  // `end` is what the name holds after a trip.
  Carried carried(const std::string& name, const Held& end, bool is_assigned = false) const {
    const auto refusal = [&](const Object& from, const Object& to) {
      return to.is<Lost>()
                 ? *to.get<Lost>()
                 : lose(Error(at_, "what a loop carries must keep its type and shape, but '{}' changes from {} to {}",
                              name, describe(from), describe(to))
                            .hint("give it its final type and shape before the loop, or fix the number of trips with "
                                  "--bind"));
    };
    const Held* first = before_.contains(name) ? &before_.at(name) : nullptr;
    const bool is_new = first == nullptr || first->object.is<None>() || first->object.is<Lost>();
    Carried result{.model = is_new ? end : *first, .end = end.object};
    if (first != nullptr && is_new)
      result.at_start =
          first->object.is<Lost>() ? *first->object.get<Lost>() : Lost{refusal(first->object, end.object).why, true};
    const auto lost = [&](const Lost& why) { return Carried{end, {}, first != nullptr ? why : result.at_start, why}; };
    if (!result.model.has_form_of(end)) return lost(refusal(result.model.object, end.object));

    for (size_t i = 0; i < end.leaves.size(); ++i) {
      const Object& start = result.model.leaves[i];
      const Value a = result.model.values[i];
      const Value b = end.values[i];
      const bool was_carried = names_.contains(name) && names_.at(name).leaves.contains(i);
      if (is_new ? end.leaves[i].is<None>() : !was_carried && !is_assigned && is_same_object(start, end.leaves[i]))
        continue;
      const std::optional<Type> type = a && b ? common_type(a, b) : std::nullopt;
      const auto may_agree = [](const Size& x, const Size& y) { return !plainly_differ(x, y); };
      if (!type || (b.rank() < type->rank()) || (a.rank() > 0 && !std::ranges::equal(a.shape(), b.shape(), may_agree)))
        return lost(refusal(start, end.leaves[i]));
      if (varies(b.shape()))
        return lost(lose(
            Error(at_, "the shape of '{}' depends on the loop's counter, so it cannot be kept after its trip", name)));
      result.leaves[i] = {*type, is_new ? Value() : a, is_new ? None() : start, end.leaves[i]};
    }
    return result;
  }

  Aliases aliases_of(const std::map<std::string, Carried>& names) const {
    Aliases aliases;
    Objects at_start;
    for (const auto& [name, carry] : names) {
      const auto known = names_.find(name);
      for (const auto& [number, leaf] : carry.leaves) {
        aliases.add(leaf.start, leaf.end);
        const bool was_carried = known != names_.end() && known->second.leaves.contains(number);
        at_start.push_back(was_carried ? known->second.leaves.at(number).stand_in : leaf.start);
      }
    }
    aliases.repeat(at_start);
    return aliases;
  }

  void make_stand_ins(const std::function<Value(Carried::Leaf&)>& value_of) {
    std::vector<Value> values;
    for (Carried& carry : std::views::values(names_))
      for (Carried::Leaf& leaf : std::views::values(carry.leaves)) values.push_back(value_of(leaf));
    const Objects objects = aliases_.holding(values);
    auto next = objects.begin();
    for (Carried& carry : std::views::values(names_))
      for (Carried::Leaf& leaf : std::views::values(carry.leaves)) leaf.stand_in = *next++;
  }

  void start_trip() {
    if (follows_a_trip_) last_->trace.writes.spoil();
    for (auto& [whole, stand_in] : storages_)
      WriteJournal::replace(whole, stand_in = placeholder(tracer_.graph(), {whole.type().dtype, whole.type().shape}));
    make_stand_ins([&](Carried::Leaf& leaf) { return leaf.placeholder = placeholder(tracer_.graph(), leaf.type); });
    for (const auto& [name, carry] : names_) {
      if (carry.at_start)
        variables_.assign(name, *carry.at_start);
      else if (!carry.at_end && !is_hidden(name))
        variables_.assign(name, carry.standing_in(tracer_.list_copies()));
    }
  }

  // Within the trip, since it may need checks. It is good only if the types turn out to have settled.
  void conform_results() {
    nexts_.clear();
    for (const auto& [name, carry] : names_) {
      if (variables_.find(name) == nullptr) continue;
      const Held end(tracer_, *variables_.find(name));
      if (!carried(name, end).has_types_of(carry)) continue;
      for (const auto& [number, leaf] : carry.leaves) {
        const Value next = end.values[number];
        const Message message = "what a loop carries must keep its shape, but '" + Message::plain(name) +
                                "' changes from " + spell_shape(leaf.type.shape) + " to " + spell_shape(next.shape());
        for (int axis = 0; axis < next.rank(); ++axis)
          tracer_.agree(leaf.type.shape[axis], next.shape()[axis], message);
        nexts_[&leaf] = conform(tracer_, next, leaf.type);
      }
    }
  }

  // Says whether it found nothing new.
  bool rehearse_once() {
    Snapshot end = rehearse(tracer_, variables_, [&] {
      start_trip();
      body_.trip();
      tracer_.graph().move_to(at_);
      conform_results();
    });
    std::map<std::string, Carried> found;
    for (const auto& [name, held] : end.names) {
      if (is_list_item(name)) before_.try_emplace(name, tracer_, *variables_.find(name));
      // A tensor that can no longer be read stays so, without being carried.
      const bool is_kept = before_.contains(name) && (is_same_object(before_.at(name).object, held.object) ||
                                                      (held.object.is<Lost>() && !body_.assigned.contains(name)));
      if (names_.contains(name) || !is_kept) found.emplace(name, carried(name, held));
    }
    writes_ |= !end.written.empty();
    last_ = std::move(end);
    const auto same = [](const auto& a, const auto& b) {
      return a.first == b.first && a.second.has_types_of(b.second);
    };
    const Aliases assumed = std::exchange(aliases_, aliases_of(found));
    if (!std::ranges::equal(names_, found, same) || !aliases_.has_form_of(assumed)) {
      // A write may have gone to a name's first array only because the name was not yet carried.
      names_ = std::move(found);
      storages_.clear();
      follows_a_trip_ = false;
      return false;
    }
    const bool has_seen_own_writes = std::exchange(follows_a_trip_, true) || !writes_;
    if (std::erase_if(storages_, [&](const auto& entry) { return !last_->value_of(entry.first); }) > 0) return false;
    const size_t known = storages_.size();
    for (const Tensor& whole : std::views::keys(last_->written))
      if (last_->value_of(whole) &&
          std::ranges::none_of(storages_, [&](const auto& entry) { return entry.first.is_same_array(whole); }))
        storages_.emplace_back(whole, Value());
    return storages_.size() == known && has_seen_own_writes;
  }

  bool touches_only_numbers() const {
    const auto is_number = [](const Carried::Leaf& leaf) { return leaf.type.origin == Origin::Weak; };
    return !tracer_.has_tensors_from(last_->trace.first_node) &&
           std::ranges::all_of(std::views::values(names_), [&](const Carried& carry) {
             return std::ranges::all_of(std::views::values(carry.leaves), is_number);
           });
  }

  void close() {
    std::vector<Carry> carries;
    Value flag;
    for (const auto& [whole, stand_in] : storages_)
      carries.push_back({cast(whole.read(), whole.type().dtype), last_->value_of(whole), stand_in, whole.read()->name});
    for (const auto& [name, carry] : names_) {
      for (const Carried::Leaf& leaf : std::views::values(carry.leaves)) {
        Value first = leaf.first ? conform(tracer_, leaf.first, leaf.type) : zeros(tracer_.graph(), leaf.type);
        if (name == jump::goes_on)
          std::tie(first, flag) = std::pair(body_.starts ? body_.starts : tracer_.truth(true).value, leaf.placeholder);
        carries.push_back({first, nexts_.at(&leaf), leaf.placeholder, label(name)});
      }
    }
    const std::vector<Value> results = tracer_.close(body_.region, flag, last_->trace, carries);
    auto next = results.begin();
    last_->trace.writes.spoil();
    for (const Tensor& whole : std::views::keys(storages_)) WriteJournal::replace(whole, *next++);
    make_stand_ins([&](const Carried::Leaf&) { return *next++; });
    for (const auto& [name, carry] : names_)
      variables_.assign(name, carry.at_end ? *carry.at_end : carry.standing_in(tracer_.list_copies()));
    scope_.names.erase(jump::goes_on);
    flag_new_names();
  }

  // What every trip assigns is still unassigned if there is none.
  void flag_new_names() {
    const Value has_trip = body_.starts ? body_.starts : tracer_.holds(*body_.region.trips - 1);
    if (known_truth(has_trip) == true) return;
    for (const auto& [name, carry] : names_)
      if (body_.assigned.contains(name) && (carry.at_start || !before_.contains(name)))
        scope_.names.try_emplace(assignment_flag(name), Number{has_trip});
  }

  Tracer& tracer_;
  Scope& scope_;
  Variables variables_;
  const LoopBody& body_;
  Location at_ = tracer_.graph().here();
  std::map<std::string, Held> before_;
  std::map<std::string, Carried> names_;
  Aliases aliases_;                                 // of their leaves
  std::vector<std::pair<Tensor, Value>> storages_;  // that are written, and their placeholders
  std::map<const Carried::Leaf*, Value> nexts_;
  std::optional<Snapshot> last_;
  bool writes_ = false;
  bool follows_a_trip_ = false;  // so that what the last rehearsal may have overwritten cannot be read in this one
};

}  // namespace

bool roll(Tracer& tracer, Scope& scope, const LoopBody& body) { return Roller(tracer, scope, body).run(); }
void rehearse_loop(Tracer& tracer, Scope& scope, const LoopBody& body) { Roller(tracer, scope, body).settle(); }

}  // namespace ingot::frontend
