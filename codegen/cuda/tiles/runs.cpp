#include "codegen/cuda/tiles/runs.h"

#include <algorithm>
#include <map>
#include <numeric>

namespace ingot::codegen::cuda {

Runs join_accesses(std::span<const Access> accesses, int parts, int widest) {
  // Accesses that differ only by a constant, and the lanes found for those constants.
  using Family = std::map<int64_t, std::optional<Runs::Lane>>;
  std::map<Access, Family> families;
  std::vector<decltype(families)::iterator> family_of;
  for (const auto& [offset, guard] : accesses) {
    family_of.push_back(families.try_emplace({offset - constant_term(offset), guard}).first);
    for (int part = 0; part < parts; ++part) family_of.back()->second[constant_term(offset) * parts + part];
  }

  Runs joined;
  for (size_t i = 0; i < accesses.size() * parts; ++i) {
    auto& [base, family] = *family_of[i / parts];
    const int64_t wanted = constant_term(accesses[i / parts].offset) * parts + static_cast<int64_t>(i % parts);
    if (!family[wanted]) {
      int64_t width = widest;
      for (const Term& term : base.offset.terms()) width = std::gcd(width, term.coefficient % widest * parts);
      const auto is_whole = [&](int64_t first) {
        return std::distance(family.lower_bound(first), family.lower_bound(first + width)) == width;
      };
      while (!is_whole(wanted & -width)) width /= 2;
      const int64_t first = wanted & -width;
      for (int position = 0; position < width; ++position)
        family[first + position] = {static_cast<int>(joined.runs.size()), position};
      joined.runs.push_back({base.offset * parts + first, base.guard, static_cast<int>(width)});
    }
    joined.lanes.push_back(*family[wanted]);
  }
  return joined;
}

}  // namespace ingot::codegen::cuda
