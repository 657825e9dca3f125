// The loop is rehearsed with an unknown size, a probe, for each integer. What a trip makes of the probe is its rule.
#include "compiler/frontend/progressions.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "compiler/frontend/arithmetic.h"
#include "compiler/frontend/work.h"
#include "ir/build.h"

namespace ingot::frontend {
namespace {

using Rule = Progression::Rule;

constexpr int64_t largest_base = 256;

int64_t highest_exponent(int64_t base) {
  int64_t exponent = 0;
  for (int64_t rest = std::numeric_limits<int64_t>::max(); rest >= base; rest /= base) ++exponent;
  return exponent;
}

// It stops growing before it would overflow.
Size power(Tracer& tracer, int64_t base, const Size& exponent) {
  const Size bounded = min(exponent, highest_exponent(base));
  return max(
      tracer.size(Number{apply(tracer, Op::Power, {tracer.number(Size(base)).value, tracer.number(bounded).value})}),
      1);
}

Size divided(Tracer& tracer, const Size& dividend, int64_t base, const Size& times) {
  Size quotient = floor_divide(dividend, power(tracer, base, times));
  const Size rest = 1 + (base - 1) * is_negative(highest_exponent(base) - times);
  if (rest == 1) return quotient;
  // Outside the algebra, which would multiply the two divisors.
  const Size whole =
      tracer.size(Number{elementwise(Op::FloorDivide, {tracer.number(quotient).value, tracer.number(rest).value})});
  return provably_nonnegative(dividend) ? max(whole, 0) : whole;
}

// How many of the powers 1, base, base**2 and so on are at most `limit`.
Size powers_up_to(Tracer& tracer, int64_t base, const Size& limit) {
  const Value logarithm = apply(tracer, Op::Log, {tracer.number(max(limit, 1)).value});
  const Value exponent = apply(tracer, Op::Divide, {logarithm, tracer.number(Literal(std::log(base))).value});
  const Value rounded = tracer.convert(apply(tracer, Op::Rint, {exponent}), DType::I64, Origin::Weak);
  const Size nearest = min(max(tracer.size(Number{rounded}), 0), highest_exponent(base));
  return tracer.abbreviate(nearest + 1 - is_negative(limit - power(tracer, base, nearest)));
}

Size with(const Size& size, const Size& variable, const Size& value) {
  return variable == 0 ? size : substitute(size, std::span(&variable, 1), std::span(&value, 1));
}

std::vector<std::string> changing_integers(Tracer& tracer, const Scope& scope, const LoopBody& loop) {
  std::vector<std::string> names;
  for (const std::string& name : loop.assigned) {
    const auto found = scope.names.find(name);
    const Number* number = found == scope.names.end() ? nullptr : found->second.get<Number>();
    if (number != nullptr && number->value.dtype() == DType::I64 && tracer.is_immediate(number->value) &&
        !scope.names.contains(assignment_flag(name)))
      names.push_back(name);
  }
  return names;
}

class Prober {
 public:
  // All probes are derived from `unknown`.
  Prober(Tracer& tracer, Scope& scope, const LoopBody& loop, Size unknown)
      : tracer_(tracer), scope_(scope), loop_(loop), unknown_(std::move(unknown)) {
    for (const std::string& name : changing_integers(tracer, scope, loop)) {
      const Value serial = tracer.number(Size(std::ssize(probes_))).value;
      probes_[name].size = tracer.size(Number{elementwise(Op::BitXor, {tracer.number(unknown_).value, serial})});
    }
  }

  Progressions run(const std::function<Value()>& test) {
    LoopBody probing = loop_;
    probing.trip = [&] { probe_trip(test); };
    rehearse_loop(tracer_, scope_, probing);
    if (may_leave_) return {};
    for (const auto& [name, probe] : probes_) {
      std::optional<Progression> found = probe.next ? rule_of(probe.size, *probe.next) : std::nullopt;
      if (!found) continue;
      found->first = tracer_.size(scope_.names.at(name));
      found->counter = loop_.region.counter;
      found->is_size = probe.is_size;
      found_.by_name.emplace(name, *found);
    }
    found_.trips = test ? trips_while(condition_) : loop_.region.trips;
    return found_;
  }

 private:
  struct Probe {
    Size size;
    std::optional<Size> next;
    bool is_size = false;
  };

  void probe_trip(const std::function<Value()>& test) {
    for (const auto& [name, probe] : probes_) scope_.names[name] = tracer_.number(probe.size);
    if (test) condition_ = test();
    const std::set<Size> sizes = tracer_.sizes_used_by(loop_.trip);
    may_leave_ = scope_.names.contains(jump::leaves);
    for (auto& [name, probe] : probes_) {
      const Number* next = scope_.names.at(name).get<Number>();
      probe.next = next != nullptr && next->value.dtype() == DType::I64 ? size_of(next->value) : std::nullopt;
      probe.is_size =
          std::ranges::any_of(sizes, [&](const Size& size) { return tracer_.follows_counter(size, probe.size); });
    }
  }

  // Whether it depends on no probe, and on the counter only in ways that can be substituted for.
  bool is_explicit(const Size& size) const {
    const Size& counter = loop_.region.counter;
    return !tracer_.follows_counter(size, unknown_) && !tracer_.follows_counter(with(size, counter, unknown_), counter);
  }

  std::optional<Progression> rule_of(const Size& probe, const Size& next) const {
    const Size& counter = loop_.region.counter;
    if (is_explicit(next)) return Progression{Rule::Replace, {}, next};
    if (const Size step = next - probe; is_explicit(step)) {
      const Size growth = with(step, counter, 1) - with(step, counter, 0);
      if (step == with(step, counter, 0) + growth * counter) return Progression{Rule::Add, {}, step};
    }
    spend_work(largest_base * 16);
    for (int64_t base = 2; base <= largest_base; ++base) {
      if (next == probe * base) return Progression{Rule::Multiply, {}, base};
      if (next == floor_divide(probe, base)) return Progression{Rule::Divide, {}, base};
      if (next == ceil_divide(probe, base) || (base == 2 && next == probe - floor_divide(probe, 2)))
        return Progression{Rule::DivideUp, {}, base};
    }
    return std::nullopt;
  }

  // An order between sizes has the form 0 <= margin.
  std::optional<Size> trips_while(Value condition) {
    const bool is_order = condition.op() == Op::LessEqual && size_of(condition[0]) == Size(0);
    const std::optional<Size> margin = is_order ? size_of(condition[1]) : std::nullopt;
    if (!margin) return std::nullopt;
    Size in_trip = *margin;
    for (const auto& [name, progression] : found_.by_name) {
      const Size& probe = probes_.at(name).size;
      if (progression.rule == Rule::Add)
        in_trip = with(in_trip, probe, progression.after(tracer_, unknown_));
      else if (progression.rule != Rule::Replace && depends_on(*margin, probe))
        return geometric_trips(*margin, probe, progression);
    }
    const Size at_first = with(in_trip, unknown_, 0);
    const Size loss = at_first - with(in_trip, unknown_, 1);
    if (!is_explicit(at_first) || !is_explicit(loss) || in_trip != at_first - loss * unknown_) return std::nullopt;
    return ending(loss, max(floor_divide(at_first, max(loss, 1)) + 1, 0));
  }

  std::optional<Size> geometric_trips(const Size& margin, const Size& probe, const Progression& progression) {
    const bool grows = progression.rule == Rule::Multiply;
    const Size rest = with(margin, probe, 0);
    const Size weight = (with(margin, probe, 1) - rest) * (grows ? -1 : 1);
    if (!is_explicit(rest) || weight.constant().value_or(0) <= 0 || margin != rest + weight * probe * (grows ? -1 : 1))
      return std::nullopt;
    const Size limit = floor_divide(rest, weight);
    const Size lift = progression.rule == Rule::DivideUp ? 1 : 0;
    const Size low = grows ? progression.first : -limit - lift;
    const Size high = grows ? limit : progression.first - lift;
    return ending(low, powers_up_to(tracer_, *progression.operand.constant(), floor_divide(high, max(low, 1))));
  }

  // The trips of a loop that ends only if `progress` is positive, or if it does not start.
  std::optional<Size> ending(const Size& progress, const Size& trips) {
    const Value ends = tracer_.holds(progress - 1);
    if (known_truth(ends) == false) return std::nullopt;
    if (known_truth(ends) == true) return trips;
    tracer_.check(apply(tracer_, Op::BitOr, {ends, apply(tracer_, Op::Invert, {loop_.starts})}),
                  Message::plain("this loop would never end"));
    return trips * is_negative(-progress);
  }

  Tracer& tracer_;
  Scope& scope_;
  const LoopBody& loop_;
  Size unknown_;
  std::map<std::string, Probe> probes_;
  Value condition_;
  bool may_leave_ = false;
  Progressions found_;
};

}  // namespace

Size Progression::after(Tracer& tracer, const Size& trips) const {
  if (rule == Rule::Replace) return first + min(trips, 1) * (with(operand, counter, trips - 1) - first);
  if (rule == Rule::Add) {
    const Size step = with(operand, counter, 0);
    const Size growth = with(operand, counter, 1) - step;
    return first + step * trips + (growth == 0 ? 0 : growth * floor_divide(trips * (trips - 1), 2));
  }
  const int64_t base = *operand.constant();
  if (rule == Rule::Divide) return divided(tracer, first, base, trips);
  if (rule == Rule::DivideUp) return divided(tracer, first - 1, base, trips) + 1;
  tracer.check(tracer.holds(highest_exponent(base) - trips),
               Message::plain("an integer that this loop multiplies does not fit in 64 bits"));
  return first * power(tracer, base, trips);
}

bool may_have_progressions(Tracer& tracer, const Scope& scope, const LoopBody& loop) {
  return (!loop.starts || tracer.is_immediate(loop.starts)) && !changing_integers(tracer, scope, loop).empty();
}

Progressions find_progressions(Tracer& tracer, Scope& scope, const LoopBody& loop, const std::function<Value()>& test) {
  Progressions found;
  tracer.counting(std::numeric_limits<int32_t>::max(),
                  [&](const Size& unknown) { found = Prober(tracer, scope, loop, unknown).run(test); });
  return found;
}

}  // namespace ingot::frontend
