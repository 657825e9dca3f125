// The traffic and the workspace at given sizes, for a call whose tensors are dense.
#pragma once

#include <map>
#include <set>

#include "ir/schedule.h"

namespace ingot {

// Values for some of an entry's sizes and `int` parameters.
using KnownSizes = std::map<std::string, int64_t>;

}  // namespace ingot

namespace ingot::explaining {

struct Traffic {
  double bytes = 0;
  bool is_complete = true;  // otherwise data, a long loop's counter or a missing size decides how many more there are
};

// Its functions throw where a number does not fit in 64 bits.
class ByteCounter {
 public:
  ByteCounter(const Program& entry, KnownSizes sizes);

  // Each time that the step is reached, with all the trips of a region.
  Traffic traffic(const Step& step, const Program& owner);
  Traffic traffic_of_call();
  std::optional<int64_t> workspace(Place place);
  std::optional<int64_t> evaluate(const Size& size);

  // That were needed so far, and not given.
  const std::set<std::string>& unknown_sizes() const { return unknown_; }

 private:
  void predict_choices(const Program& program);
  // One for each trip, that knows the loop's counter. None, if there would be too many.
  std::vector<ByteCounter> in_each_trip(const Region& loop);
  std::optional<int64_t> workspace(const Schedule& schedule, Place place);
  std::optional<int64_t> workspace(const Region& region, Place place);
  std::optional<Literal> evaluate(Value scalar);

  const Program& entry_;
  KnownSizes sizes_;
  std::map<std::string, Value> derived_;
  std::map<const Graph*, std::map<Value, std::optional<Literal>>> scalars_;
  std::set<std::string> unknown_;
  int64_t most_trips_ = 4096;  // in all loops from here inwards
};

}  // namespace ingot::explaining
