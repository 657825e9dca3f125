#include "passes/differentiate/sum.h"

#include <algorithm>

#include "ir/index_map.h"
#include "passes/differentiate/rules.h"
#include "passes/rules.h"

namespace ingot::derivatives {

bool moves(Value window, const Index& counters) {
  return std::ranges::any_of(window.attributes().starts, [&](const Size& start) {
    return std::ranges::any_of(counters, [&](const Size& counter) { return depends_on(start, counter); });
  });
}

void Sum::add(Value share, const Index& counters) {
  if (!share) return;
  const bool is_window = share.op() == Op::Update && moves(share, counters);
  // Elsewhere, one scatter can at least go on where another ends.
  const bool is_scattered =
      is_added_at(share) && (earlier_ || (dense_ && dense_.op() == Op::Scatter && !has_one_for_each_line(share)));
  if ((is_window || is_scattered) && match(share[0], 0))
    sparse_.push_back(share);
  else
    dense_ = plus(dense_, share);
}

Value Sum::total() const {
  Value sum = plus(dense_, earlier_);
  for (const Value share : sparse_) {
    std::vector<Value> operands = share->operands;
    if (sum) operands[0] = sum;
    if (sum && share.op() == Op::Update) operands[1] = window_of(sum, share) + share[1];
    sum = rebuild(share.graph(), share, std::move(operands));
  }
  return sum;
}

}  // namespace ingot::derivatives
