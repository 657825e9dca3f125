// The traffic and the workspace at given sizes, for a call whose tensors are dense.
#include <algorithm>

#include "compiler/explain/account.h"
#include "ir/print/words.h"
#include "ir/region.h"
#include "ir/traffic.h"

namespace ingot::explaining {
namespace {

class Counter {
 public:
  Counter(Account& account, const KnownSizes& sizes) : account_(account), sizes_(sizes) {}

  void run() {
    for (const Item& item : account_.items) assume_dense(item);
    for (Item& item : account_.items) {
      if (item.as<RegionStep>() != nullptr) continue;
      const std::vector<int> writes = item.step->writes();
      const bool is_copy = item.as<KernelStep>() != nullptr && writes.size() == 1 && item.buffer(writes[0]).donor;
      item.bytes = is_copy ? 0 : evaluate(bytes_moved(*item.step, item.owner->schedule.value().buffers));
      const std::optional<double> times = runs(item);
      account_.moves_more |= !item.bytes || !times;
      account_.bytes += static_cast<double>(item.bytes.value_or(0)) * times.value_or(0);
    }
    account_.device_workspace = evaluate(workspace(account_.program, Place::Device));
    account_.host_workspace = evaluate(workspace(account_.program, Place::Host));
  }

 private:
  // Gives values to what the host program would decide at the call.
  void assume_dense(const Item& item) {
    for (const int write : item.step->writes())
      if (const Buffer& buffer = item.buffer(write); buffer.donor) sizes_[to_string(buffer.has_own_memory())] = 0;
    const auto* kernel = item.as<KernelStep>();
    if (kernel == nullptr || !kernel->shortcut || !kernel->shortcut->share.varies()) return;
    if (const std::optional<int64_t> shares = evaluate(TileAxis{kernel->shortcut->share}.extent()))
      sizes_[to_string(kernel->takes_shortcut)] = *shares > 0 ? 1 : 0;
  }

  std::optional<int64_t> evaluate(const Size& size) {
    const Size known = substitute(size, [&](const Atom& atom) -> std::optional<Size> {
      if (sizes_.contains(atom.name)) return sizes_.at(atom.name);
      if (is_bindable(account_.written, atom.name)) account_.missing_sizes.insert(atom.name);
      return std::nullopt;
    });
    return max(known, 0).constant();
  }

  // In one call. Nothing, if data decides.
  std::optional<double> runs(const Item& item) {
    if (item.parent == nullptr) return 1;
    const Region& region = *item.parent->as<RegionStep>()->region;
    const std::optional<int64_t> trips = region.flag ? std::nullopt : evaluate(region.trips.value());
    const std::optional<double> outer = runs(*item.parent);
    return trips && outer ? std::optional(*outer * static_cast<double>(*trips)) : std::nullopt;
  }

  Size workspace(const Program& program, Place place) {
    const Schedule& schedule = program.schedule.value();
    KnownSizes levels;
    const auto in_bytes = [&](const Size& size) {
      return substitute(size, [&](const Atom& atom) -> std::optional<Size> {
        return levels.contains(atom.name) ? std::optional(levels.at(atom.name)) : std::nullopt;
      });
    };
    for (const auto& [variable, value] : schedule.levels)
      if (const std::optional<int64_t> bytes = evaluate(in_bytes(value))) levels[to_string(variable)] = *bytes;
    Size most = in_bytes(place == Place::Device ? schedule.device_workspace : schedule.host_workspace);
    for (const Step& step : schedule.steps)
      if (const auto* nested = std::get_if<RegionStep>(&step.work); nested != nullptr && step.place == place)
        most = max(most, in_bytes(nested->offset) + workspace(nested->region->body, place));
    return most;
  }

  Account& account_;
  KnownSizes sizes_;
};

}  // namespace

void count_bytes(Account& account, const KnownSizes& sizes) {
  try {
    Counter(account, sizes).run();
  } catch (const Error&) {
    throw Error(account.written.location, "at these sizes, the bytes of {} do not fit in 64 bits",
                account.written.name);
  }
}

}  // namespace ingot::explaining
