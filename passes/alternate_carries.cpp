#include <algorithm>

#include "ir/index_map.h"
#include "ir/region.h"
#include "passes/passes.h"

namespace ingot {
namespace {

void alternate(Schedule& body) {
  for (Step& copy : body.steps) {
    if (!body.is_final_copy(copy)) continue;
    const int carry = copy.writes()[0];
    Buffer& next = body.buffers[copy.reads()[0]];
    const bool is_whole = next.shape == body.buffers[carry].shape &&
                          std::get<KernelStep>(copy.work).program.stores[0].index == make_index(next.shape, "i");
    const auto writes_carry = [&](const Step& step) { return step.writes(carry); };
    if (!is_whole || next.twin || next.donor || std::ranges::count_if(body.steps, writes_carry) > 1) continue;
    next.twin = carry;
    copy.reason = "the trips take turns at two buffers, so only the last of an odd number runs this";
  }
}

}  // namespace

// A loop that data ends is recorded once, with one set of addresses.
void alternate_carries(Program& program, const PassOptions& options) {
  for (const Step& step : program.schedule->steps) {
    const auto* nested = std::get_if<RegionStep>(&step.work);
    if (options.optimize && nested != nullptr && !nested->region->flag && !nested->region->is_branch)
      alternate(*nested->region->body.schedule);
  }
}

}  // namespace ingot
