// Temporaries share a workspace by lifetime. Which can share depends on their sizes, so all but the plainest cases are
// left for the runtime to arrange at the call.
#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

#include "passes/passes.h"

namespace ingot {
namespace {

// Enough for any vector access and any library.
constexpr int64_t alignment = 256;

Size room_for(const Buffer& buffer) {
  return ceil_divide(buffer.bytes() * buffer.has_own_memory(), alignment) * alignment;
}

class Planner {
 public:
  Planner(Schedule& schedule, Place place) : schedule_(schedule), place_(place) {}

  Workspace run() {
    find_lifetimes();
    count_alive();
    are_all_alive_at_once() ? stack() : leave_to_runtime();
    return std::move(workspace_);
  }

 private:
  void find_lifetimes() {
    std::vector<size_t> ends(schedule_.buffers.size());
    for (size_t i = 0; i < schedule_.steps.size(); ++i)
      for (const std::vector<int>& used : {schedule_.steps[i].reads(), schedule_.steps[i].writes()})
        for (const int buffer : used) ends[buffer] = i + 1;

    for (size_t i = 0; i < schedule_.steps.size(); ++i) {
      Step& step = schedule_.steps[i];
      if (std::holds_alternative<RegionStep>(step.work) && step.place == place_) region_steps_.push_back(i);
      for (const int number : step.writes()) {
        Buffer& buffer = schedule_.buffers[number];
        if (buffer.storage != Buffer::Storage::Temporary || buffer.place != place_ || ends[number] == 0) continue;
        // A twin holds the carry from one trip to the next, so it must not move when other sizes change.
        if (buffer.twin)
          put_on_floor(buffer);
        else
          workspace_.blocks.push_back({number, i, ends[number], room_for(buffer)});
        ends[number] = 0;
      }
    }
  }

  void put_on_floor(Buffer& buffer) {
    buffer.offset = workspace_.floor;
    workspace_.floor = workspace_.floor + room_for(buffer);
  }

  RegionStep& region_at(size_t step) { return std::get<RegionStep>(schedule_.steps[step].work); }

  void count_alive() {
    std::vector<Size> begun(schedule_.steps.size());
    std::vector<Size> ended(schedule_.steps.size());
    for (const Workspace::Block& block : workspace_.blocks) {
      begun[block.begin] = begun[block.begin] + block.bytes;
      ended[block.end - 1] = ended[block.end - 1] + block.bytes;
    }
    std::set<Size> peaks;
    Size alive = 0;
    bool has_grown = false;
    for (size_t step = 0; step < begun.size(); ++step) {
      alive = alive + begun[step];
      has_grown |= begun[step] != 0;
      if (std::ranges::binary_search(region_steps_, step)) region_at(step).beside = workspace_.floor + alive;
      if (ended[step] != 0 && std::exchange(has_grown, false)) peaks.insert(alive);
      alive = alive - ended[step];
    }
    workspace_.most_alive = workspace_.floor + std::accumulate(peaks.begin(), peaks.end(), Size(0), max);
  }

  // And during every region, which can then lie above them all.
  bool are_all_alive_at_once() const {
    if (workspace_.blocks.empty()) return true;
    const size_t begin = workspace_.blocks.back().begin;
    const size_t end = std::ranges::min(workspace_.blocks, {}, &Workspace::Block::end).end;
    return begin < end && std::ranges::all_of(region_steps_, [&](size_t step) { return begin <= step && step < end; });
  }

  void stack() {
    for (const Workspace::Block& block : std::exchange(workspace_.blocks, {}))
      put_on_floor(schedule_.buffers[block.buffer]);
    for (const size_t step : region_steps_) region_at(step).offset = workspace_.floor;
  }

  void leave_to_runtime() {
    const char* place = place_ == Place::Device ? "device" : "host";
    const auto arranged = [&](const std::string& name) {
      return workspace_.floor + workspace_.arranged.emplace_back(Size::variable(text("{}.{}", place, name)));
    };
    for (const Workspace::Block& block : workspace_.blocks)
      schedule_.buffers[block.buffer].offset = arranged(text("offset{}", block.buffer));
    for (const size_t step : region_steps_) region_at(step).offset = arranged(text("region{}", step));
    arranged("end");
  }

  Schedule& schedule_;
  Place place_;
  Workspace workspace_;
  std::vector<size_t> region_steps_;
};

}  // namespace

void plan_memory(Program& program, const PassOptions&) {
  Schedule& schedule = *program.schedule;
  schedule.device_workspace = Planner(schedule, Place::Device).run();
  schedule.host_workspace = Planner(schedule, Place::Host).run();
}

}  // namespace ingot
