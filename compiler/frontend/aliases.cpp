#include "compiler/frontend/aliases.h"

#include <algorithm>

#include "compiler/frontend/work.h"

namespace ingot::frontend {
namespace {

bool may_overlap(const Object& a, const Object& b) {
  return a.is<Tensor>() && b.is<Tensor>() && a.get<Tensor>()->may_overlap(*b.get<Tensor>());
}

Object one_of(Value chosen, const Objects& candidates) {
  const auto is_from_numpy = [](const Object& x) { return x.is<Number>() && x.get<Number>()->from_numpy; };
  if (chosen.type().origin == Origin::Weak) return Number{chosen, std::ranges::any_of(candidates, is_from_numpy)};
  std::vector<Tensor> tensors;
  for (const Object& candidate : candidates)
    if (candidate.is<Tensor>()) tensors.push_back(*candidate.get<Tensor>());
  return Tensor::one_of(chosen, tensors);
}

}  // namespace

void Aliases::add(const Object& one, const Object& other) {
  const size_t number = places_.size();
  spend_work(number / 4);
  std::set<size_t> joined;
  for (const Place& place : places_)
    if (may_overlap(place.cases[0], one) || may_overlap(place.cases[1], other)) joined.insert(place.group);
  for (Place& place : places_)
    if (joined.contains(place.group)) place.group = number;
  places_.push_back({{one, other}, number, {number}});
}

void Aliases::repeat(const Objects& at_start) {
  for (size_t from = 0; from < places_.size(); ++from)
    for (Place& place : places_)
      if (may_overlap(place.cases[1], at_start[from])) place.sources.insert(from);
  for (size_t through = 0; through < places_.size(); ++through)
    for (Place& place : places_)
      if (place.sources.contains(through)) place.sources.merge(std::set(places_[through].sources));
}

Objects Aliases::holding(std::span<const Value> chosen) const {
  Objects objects;
  std::vector<std::pair<Tensor, size_t>> groups;
  for (const Place& place : places_) {
    Objects candidates;
    for (const size_t source : place.sources)
      candidates.insert(candidates.end(), places_[source].cases.begin(), places_[source].cases.end());
    objects.push_back(one_of(chosen[objects.size()], candidates));
    if (const auto* tensor = objects.back().get<Tensor>()) groups.emplace_back(*tensor, place.group);
  }
  Tensor::set_apart(groups);
  return objects;
}

bool Aliases::has_form_of(const Aliases& other) const {
  return std::ranges::equal(places_, other.places_, [](const Place& a, const Place& b) {
    return a.group == b.group && a.sources == b.sources;
  });
}

}  // namespace ingot::frontend
