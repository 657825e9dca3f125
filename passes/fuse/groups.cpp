#include "passes/fuse/groups.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include "ir/index_map.h"
#include "ir/region.h"
#include "passes/fuse/clusters.h"
#include "passes/fuse/extremes.h"
#include "passes/fuse/matching.h"
#include "passes/fuse/pairs.h"

namespace ingot {
namespace {

using Role = TileAxis::Role;

// Beyond these, registers and compile time cost more than the saved traffic.
constexpr size_t most_ops = 1000;
constexpr size_t most_buffers = 24;
constexpr int most_reductions = 16;
constexpr int most_sweeps = 6;  // over a row
constexpr size_t most_candidates = 8;
constexpr int farthest_consumer = 6;
// A few long rows are split, and then take a launch for each sweep: as many as kernels of their own, with less code.
constexpr int64_t many_rows = 64;
constexpr int64_t short_row = 4096;

// The points of the grid, and of a row.
std::pair<Size, Size> extents_of(const std::vector<TileAxis>& axes) {
  const TileProgram shape{.axes = axes};
  return {shape.extent(Role::Grid), shape.extent(Role::Row)};
}

// Whether the task has the same extents as a group with a row.
bool spans(const Trace& trace, const Candidate& group) {
  return group.has_row() &&
         std::ranges::is_permutation(trace.axes, group.axes, {}, &TileAxis::extent, &TileAxis::extent);
}

bool can_read_rows_twice(const std::vector<TileAxis>& axes) {
  const auto [grid, row] = extents_of(axes);
  const std::optional<int64_t> rows = grid.constant();
  const std::optional<int64_t> length = row.constant();
  return (length && *length <= short_row) || (axes.back().role == Role::Row && (!rows || *rows >= many_rows));
}

bool reads_new_rows(const Trace& trace, const Candidate& group) {
  return std::ranges::any_of(
      trace.reads, [&](const Read& read) { return !group.touched.contains(read.anchor) && has_all_axes(read, trace); });
}

// Whether the task only tests what a scatter reads anyway, such as its indices.
bool only_checks_scatter(const Trace& trace, const Candidate& group) {
  const Task& first = group.members[0].task;
  const auto is_at_hand = [&](const Read& read) {
    return group.inputs.contains(read.anchor) && read.anchor != first.node[0];
  };
  return first.is_scatter() && trace.task.is_assertion && trace.axes.size() == group.axes.size() &&
         std::ranges::all_of(trace.reads, is_at_hand);
}

// Whether the task is the first map of a scan's results, and is light and no wider than they are. A scan's threads have
// many points, and few registers left.
bool only_follows_scan(const Trace& trace, const Candidate& group) {
  const Task& first = group.members[0].task;
  // A CPU scans an element at a time, and would forgo its vector math functions.
  const int highest_cost = first.node.place() == Place::Device ? 40 : info(Op::Exp).cost - 1;
  return first.is_scan() && group.members.size() == 1 &&
         std::ranges::count(trace.reads, first.node, &Read::anchor) > 0 && trace.reduced.empty() &&
         trace.axes.size() == group.axes.size() && std::ranges::none_of(trace.reads, &Read::is_indirect) &&
         trace.cost <= highest_cost && byte_size(trace.task.node.dtype()) <= byte_size(first.node.dtype());
}

class Grouping {
 public:
  Grouping(const Function& function, std::span<const Trace> traces, const PassOptions& options)
      : function_(function), options_(options) {
    for (const Trace& trace : traces) {
      for (const Read& read : trace.reads) consumers_[read.anchor].push_back(&trace);
      for (const TileAxis& axis : trace.axes)
        if (std::ranges::count(trace.axes, axis.extent(), &TileAxis::extent) > 1) sides_.insert(axis.extent());
      if (trace.reduced.empty()) continue;
      const std::pair extents = extents_of(trace.axes);
      reduced_over_.emplace(trace.task.node, extents);
      for (const Read& read : trace.reads) reduced_over_.emplace(read.anchor, extents);
    }
  }

  void add(const Cluster& cluster) {
    const Trace& first = *cluster.members[0].trace;
    if (first.task.is_call()) return add_call(first);
    if (!cluster.has_tiles) return add_alone(first, cluster.reason);
    Candidate& group =
        groups_.emplace_back(Group{.axes = cluster.axes, .reason = cluster.reason, .has_tiles = true}, true);
    for (const auto& [trace, index] : cluster.members) {
      join(group, *trace, {}, 0);
      group.members.back().index = index;
    }
  }

  std::vector<Group> in_order() {
    std::vector<Group> ordered;
    std::vector<bool> is_done(groups_.size());
    for (size_t number = 0; number < groups_.size(); ++number)
      if (!groups_[number].members.empty()) emit(static_cast<int>(number), is_done, ordered);
    return ordered;
  }

 private:
  void add_alone(const Trace& trace, std::string reason) {
    for (const auto& [number, shared] : candidates(trace)) {
      const std::optional<std::string> refusal = try_join(number, trace, shared);
      if (!refusal) return;
      if (reason.empty() && shared != nullptr && groups_[number].phases.contains(shared->anchor)) reason = *refusal;
    }
    Candidate& group = groups_.emplace_back(Group{.axes = trace.axes, .reason = reason}, trace.task.begins_kernel());
    join(group, trace, {}, 0);
  }

  void add_call(const Trace& trace) {
    const Value node = trace.task.node;
    join(node.op() == Op::Part ? groups_[producers_.at(node[0])] : groups_.emplace_back(Group(), true), trace, {}, 0);
  }

  // A kernel with rows whose results meet the task's in later work over those same rows, which can join only one
  // kernel.
  std::optional<int> destination_of(const Trace& trace) const {
    std::set<int, std::greater<>> met;
    const Trace* next = &trace;
    for (int distance = 0; distance < farthest_consumer && !next->task.copy_to; ++distance) {
      const auto consumer = consumers_.find(next->task.node);
      if (consumer == consumers_.end()) break;
      next = consumer->second[0];
      if (next->task.is_call() || next->task.needs_tiles() || next->task.begins_kernel()) break;
      for (const Read& read : next->reads)
        if (producers_.contains(read.anchor)) met.insert(producers_.at(read.anchor));
      const auto spanned = std::ranges::find_if(met, [&](int number) { return spans(*next, groups_[number]); });
      if (spanned != met.end()) return *spanned;
    }
    return std::nullopt;
  }

  // A kernel with rows that computes or reads what a task over the same points needs.
  std::optional<int> source_of(const Trace& trace) const {
    for (const Read& read : trace.reads) {
      const auto readers = readers_.find(read.anchor);
      const bool is_shared = readers != readers_.end() && !readers->second.empty() && has_all_axes(read, trace);
      if (const auto producer = producers_.find(read.anchor);
          producer != producers_.end() && spans(trace, groups_[producer->second]))
        return producer->second;
      if (is_shared && spans(trace, groups_[readers->second.back()])) return readers->second.back();
    }
    return std::nullopt;
  }

  // That of a later task which reads a reduction's terms too. All three can then read them once.
  std::optional<int> source_of_later_reader(const Trace& reduction) const {
    for (const Read& terms : reduction.reads) {
      if (reduction.reduced.empty() || reduction.axes.size() < 2 || !has_all_axes(terms, reduction)) continue;
      for (const Trace* other : consumers_.at(terms.anchor) | std::views::take(most_candidates))
        if (const std::optional<int> source = other > &reduction ? source_of(*other) : std::nullopt) return source;
    }
    return std::nullopt;
  }

  // For a copy of an `inout` parameter, the kernel that makes its new value. With the copy, that can work in place.
  std::optional<int> replacer_of(const Trace& copy) const {
    if (!copy.task.copy_to || copy.reads.size() != 1 || copy.reads[0].anchor.op() != Op::Parameter) return std::nullopt;
    const std::optional<size_t> output = output_for(function_, copy.reads[0].anchor.attributes().parameter);
    const auto producer = output ? producers_.find(function_.outputs[*output].value) : producers_.end();
    return producer != producers_.end() ? std::optional(producer->second) : std::nullopt;
  }

  // The latest producers first, then kernels that read the same data, each with what it shares with the task. Its
  // destination comes before those if it has more axes, and so more traffic at stake.
  std::vector<std::pair<int, const Read*>> candidates(const Trace& trace) {
    std::vector<std::pair<int, const Read*>> found;
    const auto consider = [&](int number, const Read* read) {
      const bool is_new = std::ranges::count(std::views::keys(found), number) == 0;
      if (is_new && !groups_[number].has_tiles && !groups_[number].members[0].task.is_call())
        found.emplace_back(number, read);
    };
    for (const Read& read : trace.reads)
      if (producers_.contains(read.anchor)) consider(producers_.at(read.anchor), &read);
    std::ranges::sort(found, std::greater(), &std::pair<int, const Read*>::first);
    const std::optional<int> destination = destination_of(trace);
    const auto consider_destination = [&] {
      const auto is_touched = [&](const Read& read) { return groups_[*destination].touched.contains(read.anchor); };
      const auto shared = std::ranges::find_if(trace.reads, is_touched);
      consider(*destination, shared != trace.reads.end() ? &*shared : nullptr);
    };
    if (destination && groups_[*destination].axes.size() > trace.axes.size()) consider_destination();
    for (const Read& read : trace.reads)
      for (const int number : readers_[read.anchor] | std::views::reverse | std::views::take(most_candidates))
        consider(number, &read);
    if (destination) consider_destination();
    if (const std::optional<int> later = source_of_later_reader(trace)) consider(*later, nullptr);
    if (const std::optional<int> replacer = replacer_of(trace)) consider(*replacer, nullptr);
    found.resize(std::min(found.size(), most_candidates));
    return found;
  }

  // Beside work on n x n points, that on a vector of n costs little but its launches.
  bool is_only_a_side(const std::vector<TileAxis>& axes) const {
    return axes.size() == 1 && sides_.contains(axes[0].extent());
  }

  // Gives the reason if it cannot.
  std::optional<std::string> try_join(int number, const Trace& trace, const Read* shared) {
    Candidate& group = groups_[number];
    if (!options_.optimize) return "-O0 turns fusion off";
    if (trace.task.begins_kernel()) return "a running reduction or a scatter begins a kernel";
    if (group.is_closed && !only_checks_scatter(trace, group) && !only_follows_scan(trace, group))
      return "a running reduction or a scatter leaves no room for it";
    std::optional<AxisMap> map = match_axes(trace, group, shared);
    const std::optional<std::vector<TileAxis>> axes = map ? joint_axes(trace, group, *map) : std::nullopt;
    if (!axes) return "their axes do not agree";
    const auto of_first = std::ranges::find(trace.reads, group.members[0].task.node, &Read::anchor);
    if (group.members[0].task.is_scan() && of_first != trace.reads.end()) map = mirrored_for(*of_first, group, *map);

    const auto must_be_loaded = [&](const Read& read) { return compared_.contains(read.anchor); };
    int phase = 0;
    size_t buffers = group.inputs.size() + 1;
    std::set<int> other_producers;
    for (const Read& read : trace.reads) {
      if (const auto own = group.phases.find(read.anchor); own != group.phases.end()) {
        if (must_be_loaded(read)) return "a value that is compared with its own extreme is computed only once";
        if (read.is_indirect || (*map)(read.index) != group.touched.at(read.anchor))
          return "it reads elements that are computed at other points";
        phase = std::max(phase, own->second);
      } else if (producers_.contains(read.anchor) && !group.dependencies.contains(producers_.at(read.anchor))) {
        other_producers.insert(producers_.at(read.anchor));
      }
      buffers += group.touched.contains(read.anchor) ? 0 : 1;
    }
    const bool spans_row = std::ranges::any_of(
        *axes, [&](const TileAxis& axis) { return axis.role == Role::Row && map->takes(axis.index); });
    // A second reduction of the same rows, as in a variance or a softmax, can often be taken along with the first.
    const bool saves_traffic =
        (phase > 1 || reduced_over_.contains({trace.task.node, extents_of(*axes)})) && !reads_new_rows(trace, group);
    if (phase > 0 && spans_row && !can_read_rows_twice(*axes) && !is_only_a_side(*axes) && !saves_traffic)
      return "it needs a reduction that is split over the whole grid";
    const size_t components = count_unrolled(*axes);
    if (components > 1 && (trace.task.is_search() || group.searches()))
      return "a search cannot be unrolled over components";
    if (components > 1 && phase > 0 && spans_row) return "it needs a reduction over all pairs";
    if ((group.ops + trace.ops).unrolled(components) > most_ops || buffers > most_buffers ||
        (spans_row && phase >= most_sweeps) || (!trace.reduced.empty() && group.reductions >= most_reductions))
      return "the kernel would grow too large";
    if (any_waits_for(other_producers, number)) return "another step must run between them";
    for (const int other : other_producers) {
      const bool has_room = std::ranges::none_of(trace.reads, must_be_loaded) &&
                            (group.ops + groups_[other].ops + trace.ops).all <= most_ops &&
                            group.inputs.size() + groups_[other].inputs.size() + trace.reads.size() <= most_buffers;
      if (const auto theirs = has_room ? axes_to_absorb(groups_[other], group, trace, *map) : std::nullopt)
        absorb(number, other, *theirs);
    }
    group.axes = *axes;
    join(group, trace, *map, phase);
    return std::nullopt;
  }

  // The group must not have read anything of the other's yet.
  void absorb(int number, int other, const AxisMap& map) {
    Candidate& group = groups_[number];
    const Candidate taken = std::exchange(groups_[other], {});
    for (const auto& [task, index, reduced] : taken.members) group.members.push_back({task, map(index), reduced});
    for (const auto& [anchor, index] : taken.touched) group.touched.emplace(anchor, map(index));
    for (const Value input : taken.inputs) std::ranges::replace(readers_[input], other, number);
    for (const Value anchor : std::views::keys(taken.phases)) producers_[anchor] = number;
    group.inputs.insert(taken.inputs.begin(), taken.inputs.end());
    group.phases.insert(taken.phases.begin(), taken.phases.end());
    group.dependencies.insert(taken.dependencies.begin(), taken.dependencies.end());
    group.ops = group.ops + taken.ops;
  }

  void join(Candidate& group, const Trace& trace, const AxisMap& map, int phase) {
    const int number = static_cast<int>(&group - groups_.data());
    for (const Read& read : trace.reads) {
      if (!group.touched.emplace(read.anchor, map(read.index)).second) continue;
      group.inputs.insert(read.anchor);
      readers_[read.anchor].push_back(number);
      if (!producers_.contains(read.anchor)) continue;
      group.dependencies.insert(producers_.at(read.anchor));
      groups_[producers_.at(read.anchor)].is_awaited = true;
    }
    group.members.push_back({trace.task, map(trace.index), map(trace.reduced)});
    group.ops = group.ops + trace.ops;
    if (!trace.reduced.empty())
      group.has_only_pairs = (group.reductions == 0 || group.has_only_pairs) && sums_over_pairs(trace);
    group.reductions += trace.reduced.empty() ? 0 : 1;
    if (trace.task.copy_to) return;
    producers_[trace.task.node] = number;
    group.touched[trace.task.node] = group.members.back().index;
    group.phases[trace.task.node] = phase + (trace.reduced.empty() ? 0 : 1);
  }

  bool any_waits_for(std::set<int> seen, int earlier) const {
    for (std::vector<int> open(seen.begin(), seen.end()); !open.empty() && !seen.contains(earlier);) {
      const int number = open.back();
      open.pop_back();
      for (const int dependency : groups_[number].dependencies)
        if (seen.insert(dependency).second) open.push_back(dependency);
    }
    return seen.contains(earlier);
  }

  void emit(int number, std::vector<bool>& is_done, std::vector<Group>& ordered) {
    if (is_done[number]) return;
    is_done[number] = true;
    for (const int dependency : groups_[number].dependencies) emit(dependency, is_done, ordered);
    ordered.push_back(static_cast<const Group&>(groups_[number]));
  }

  const Function& function_;
  const PassOptions& options_;
  std::set<Value> compared_ = compared_with_their_extremes(function_);
  std::vector<Candidate> groups_;
  std::set<Size> sides_;  // extents that some task has on two axes
  std::map<Value, int> producers_;
  std::map<Value, std::vector<int>> readers_;
  std::map<Value, std::vector<const Trace*>> consumers_;
  std::set<std::pair<Value, std::pair<Size, Size>>> reduced_over_;  // reductions and what they read, with their extents
};

}  // namespace

std::vector<Group> form_groups(const Function& function, std::span<const Task> tasks, const NodeMap<bool>& is_anchor,
                               const PassOptions& options) {
  std::vector<Trace> traces;
  traces.reserve(tasks.size());
  for (const Task& task : tasks) traces.push_back(trace_alone(task, is_anchor));
  Grouping grouping(function, traces, options);
  for (const Cluster& cluster : form_clusters(traces)) grouping.add(cluster);
  return grouping.in_order();
}

}  // namespace ingot
