#include "compiler/explain/bytes.h"

#include "ir/fold.h"
#include "ir/region.h"
#include "ir/traffic.h"

namespace ingot::explaining {
namespace {

void add(Traffic& sum, const Traffic& part, int64_t times) {
  sum.bytes += part.bytes * static_cast<double>(times);
  sum.is_complete &= part.is_complete || times == 0;
}

}  // namespace

ByteCounter::ByteCounter(const Program& entry, KnownSizes sizes) : entry_(entry), sizes_(std::move(sizes)) {
  predict_choices(entry);
}

// Gives values to what the host program would decide at the call.
void ByteCounter::predict_choices(const Program& program) {
  for (const auto& [variable, value] : program.function.derived_sizes) derived_[to_string(variable)] = value;
  for (const Buffer& buffer : program.schedule.value().buffers)
    if (buffer.donor) sizes_[to_string(buffer.has_own_memory())] = 0;
  for (const Step& step : program.schedule.value().steps) {
    if (const auto* nested = std::get_if<RegionStep>(&step.work)) predict_choices(nested->region->body);
    const auto* kernel = std::get_if<KernelStep>(&step.work);
    if (kernel == nullptr || !kernel->shortcut || !kernel->shortcut->share.varies()) continue;
    if (const std::optional<int64_t> shares = evaluate(TileAxis{kernel->shortcut->share}.extent()))
      sizes_[to_string(kernel->takes_shortcut)] = *shares > 0 ? 1 : 0;
  }
}

Traffic ByteCounter::traffic(const Step& step, const Program& owner) {
  const std::vector<Buffer>& buffers = owner.schedule.value().buffers;
  const auto* nested = std::get_if<RegionStep>(&step.work);
  if (nested == nullptr) {
    const std::vector<int> writes = step.writes();
    if (step.is_kernel() && writes.size() == 1 && buffers[writes[0]].donor) return {};
    const std::optional<int64_t> bytes = evaluate(bytes_moved(step, buffers));
    return {static_cast<double>(bytes.value_or(0)), bytes.has_value()};
  }
  const Region& region = *nested->region;
  const Schedule& body = region.body.schedule.value();
  const std::optional<int64_t> trips = region.flag ? std::nullopt : evaluate(region.trips.value());
  const int64_t certain = std::max<int64_t>(trips.value_or(0), 0);
  Traffic sum{.is_complete = trips.has_value()};
  std::vector<ByteCounter> apart;
  for (const Step& inner : body.steps) {
    const int64_t times = makes_all_trips(inner)          ? std::min<int64_t>(certain, 1)
                          : copies_from_twin(inner, body) ? certain % 2
                                                          : certain;
    const Traffic each = traffic(inner, region.body);
    const bool may_vary = !each.is_complete && times == certain;
    if (may_vary && apart.empty()) apart = in_each_trip(region);
    if (!may_vary || apart.empty())
      add(sum, each, times);
    else
      for (ByteCounter& trip : apart) add(sum, trip.traffic(inner, region.body), 1);
  }
  return sum;
}

std::vector<ByteCounter> ByteCounter::in_each_trip(const Region& loop) {
  const int64_t trips = loop.flag || loop.counter == 0 ? 0 : evaluate(loop.trips.value()).value_or(0);
  std::vector<ByteCounter> counters;
  for (int64_t trip = 0; trip < trips && trips <= most_trips_; ++trip) {
    KnownSizes sizes = sizes_;
    sizes[to_string(loop.counter)] = trip;
    counters.emplace_back(entry_, std::move(sizes)).most_trips_ = most_trips_ / trips;
  }
  return counters;
}

Traffic ByteCounter::traffic_of_call() {
  Traffic sum;
  for (const Step& step : entry_.schedule.value().steps) add(sum, traffic(step, entry_), 1);
  return sum;
}

std::optional<int64_t> ByteCounter::workspace(const Schedule& schedule, Place place) {
  std::optional<int64_t> most = evaluate(schedule.workspace(place).most_alive);
  for (const Step& step : schedule.steps) {
    const auto* nested = std::get_if<RegionStep>(&step.work);
    if (nested == nullptr || step.place != place) continue;
    const std::optional<int64_t> inner = workspace(*nested->region, place);
    const std::optional<int64_t> both = evaluate(nested->beside + inner.value_or(0));
    most = most && inner && both ? std::max(most, both) : std::nullopt;
  }
  return most;
}

std::optional<int64_t> ByteCounter::workspace(const Region& region, Place place) {
  const Schedule& body = region.body.schedule.value();
  std::optional<int64_t> most = workspace(body, place);
  if (most) return most;
  for (ByteCounter& trip : in_each_trip(region)) {
    const std::optional<int64_t> own = trip.workspace(body, place);
    if (!own) return own;
    most = std::max(most, own);
  }
  return most;
}

std::optional<int64_t> ByteCounter::workspace(Place place) { return workspace(entry_.schedule.value(), place); }

std::optional<int64_t> ByteCounter::evaluate(const Size& size) {
  const auto value_of = [&](const Atom& atom) -> std::optional<Size> {
    if (sizes_.contains(atom.name)) return sizes_.at(atom.name);
    if (const auto derived = derived_.find(atom.name); derived != derived_.end())
      if (const std::optional<Literal> value = evaluate(derived->second))
        return static_cast<int64_t>(std::get<Integer>(convert(*value, DType::I64)));
    unknown_.insert(atom.name);
    return std::nullopt;
  };
  return substitute(size, value_of).constant();
}

std::optional<Literal> ByteCounter::evaluate(Value scalar) {
  const auto [found, is_new] = scalars_[&scalar.graph()].try_emplace(scalar);
  std::optional<Literal>& value = found->second;
  if (!is_new) return value;
  const Attributes& attributes = scalar.attributes();
  if (scalar.op() == Op::Constant) return value = attributes.literal;
  if (scalar.op() == Op::SizeValue) {
    if (const std::optional<int64_t> size = evaluate(attributes.size)) value = Integer{*size};
    return value;
  }
  std::vector<Literal> operands;
  for (const Value operand : scalar->operands)
    if (const std::optional<Literal> known = evaluate(operand)) operands.push_back(*known);
  if (operands.empty() || operands.size() < scalar->operands.size()) return std::nullopt;
  if (scalar.op() == Op::Cast) return value = convert(operands[0], scalar.type().evaluated_dtype());
  return value = fold(scalar.op(), scalar->operands.back().type().evaluated_dtype(), operands);
}

}  // namespace ingot::explaining
