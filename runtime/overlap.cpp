#include "runtime/overlap.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <numeric>

namespace ingot::runtime {
namespace {

// step * x, for any x in [0, most].
struct Term {
  int64_t step, most;
};

// A sum of terms, with the steps distinct and descending.
class Sum {
 public:
  void add(Term term) {
    if (term.step == 0 || term.most == 0) return;
    size_t place = 0;
    while (place < count_ && terms_[place].step > term.step) ++place;
    if (place < count_ && terms_[place].step == term.step) {
      terms_[place].most += term.most;
      return;
    }
    for (++count_; place < count_; ++place) std::swap(term, terms_[place]);
  }

  bool may_equal(int64_t target) const {
    int64_t budget = 1 << 16;
    return search(0, target, budget);
  }

 private:
  bool search(size_t first, int64_t target, int64_t& budget) const {
    if (target <= 0 || first == count_) return target == 0;
    const auto [step, most] = terms_[first];
    int64_t rest = 0, divisor = step;
    for (size_t i = first + 1; i < count_; ++i) {
      rest += terms_[i].step * terms_[i].most;
      divisor = std::gcd(divisor, terms_[i].step);
    }
    if (target % divisor != 0) return false;
    for (int64_t x = std::min(most, target / step); x >= 0 && target - step * x <= rest; --x) {
      --budget;
      if (budget < 0 || search(first + 1, target - step * x, budget)) return true;
    }
    return false;
  }

  std::array<Term, 2 * INGOT_MAX_RANK> terms_{};
  size_t count_ = 0;
};

// The addresses of the lowest element and just past the highest.
struct Extent {
  int64_t begin, end;
};

Extent extent(const Tensor& tensor) {
  Extent bytes{tensor.address(), tensor.address() + tensor.element_bytes()};
  for (int64_t axis = 0; axis < tensor.rank(); ++axis) {
    const int64_t reach = (tensor.size(axis) - 1) * tensor.stride(axis) * tensor.element_bytes();
    (reach < 0 ? bytes.begin : bytes.end) += reach;
  }
  return bytes;
}

}  // namespace

// Two indices collide if they first differ at some axis, by 1 or more, and the later axes make up for that.
bool overlaps_itself(const Tensor& tensor) {
  if (tensor.is_dense()) return false;
  for (int64_t axis = 0; axis < tensor.rank(); ++axis) {
    if (tensor.size(axis) == 1) continue;
    Sum difference;
    difference.add({std::abs(tensor.stride(axis)), tensor.size(axis) - 2});
    int64_t target = -std::abs(tensor.stride(axis));
    for (int64_t later = axis + 1; later < tensor.rank(); ++later) {
      difference.add({std::abs(tensor.stride(later)), 2 * (tensor.size(later) - 1)});
      target += std::abs(tensor.stride(later)) * (tensor.size(later) - 1);
    }
    if (difference.may_equal(target)) return true;
  }
  return false;
}

// Counting up from a's lowest element and down from b's highest, the two offsets must add up to the distance between.
bool overlap(const Tensor& a, const Tensor& b) {
  if (a.element_count() == 0 || b.element_count() == 0) return false;
  const Extent first = extent(a), second = extent(b);
  if (first.end <= second.begin || second.end <= first.begin) return false;

  Sum offsets;
  for (const Tensor* tensor : {&a, &b})
    for (int64_t axis = 0; axis < tensor->rank(); ++axis)
      offsets.add({std::abs(tensor->stride(axis)) * tensor->element_bytes(), tensor->size(axis) - 1});
  for (int64_t slack = 1; slack < a.element_bytes() + b.element_bytes(); ++slack)
    if (offsets.may_equal(second.end - first.begin - slack)) return true;
  return false;
}

}  // namespace ingot::runtime
