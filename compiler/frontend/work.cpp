#include "compiler/frontend/work.h"

namespace ingot::frontend {
namespace {

thread_local int64_t allowed = 0;
thread_local int64_t spent = 0;

}  // namespace

void allow_work(int64_t steps) {
  allowed = steps;
  spent = 0;
}

void spend_work(size_t steps) {
  spent += static_cast<int64_t>(steps);
  if (spent > allowed)
    throw Exhausted{Error("this takes more than {} steps at compile time", allowed)
                        .hint("a loop over a range is compiled once, but one over a list is unrolled")};
}

}  // namespace ingot::frontend
