#include "compiler/suggest.h"

#include <algorithm>
#include <numeric>

#include "ir/diagnostic.h"

namespace ingot {
namespace {

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string suggest(std::string_view misspelt, const std::vector<std::string>& names) {
  constexpr size_t longest_compared = 64;
  if (misspelt.size() > longest_compared) return {};
  size_t least = 1 + std::min<size_t>((misspelt.size() - 1) / 2, 2);
  std::string hint;
  for (const std::string& name : names) {
    if (name.size() > longest_compared || (name.starts_with('_') && !misspelt.starts_with('_'))) continue;
    const size_t distance = edit_distance(misspelt, name);
    if (distance >= least) continue;
    least = distance;
    hint = text("did you mean '{}'?", name);
  }
  return hint;
}

}  // namespace ingot
