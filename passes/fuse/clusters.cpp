#include "passes/fuse/clusters.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>
#include <set>
#include <utility>

#include "ir/index_map.h"
#include "passes/fuse/capacity.h"
#include "passes/fuse/routines.h"

namespace ingot {
namespace {

constexpr size_t most_buffers = 32;
// Fewer blocks leave much of a GPU idle, which matters unless each has next to nothing to do.
constexpr int64_t enough_points = 96;
constexpr int64_t tiny_tile = 16 << 10;
constexpr int64_t warp = 32;
constexpr int64_t bytes_per_thread = 256;
constexpr double per_read = 3;  // instructions, with its address and its guard

// What an axis of the grid is in a task's result. The task's position there may be some way ahead, as after a roll.
struct GridAxis {
  int axis;
  Size lead = 0;
};
using Grid = std::map<int, std::vector<GridAxis>>;  // by task

bool is_factorisation(const Task& task) {
  return task.needs_tiles() && !is_transform(task.node.op()) && task.node.op() != Op::SmallMatmul;
}

Shape tile_shape(Shape shape, const std::vector<GridAxis>& grid_axes) {
  for (const GridAxis& along : grid_axes) shape[along.axis] = 1;
  return shape;
}

// For a tile of so many elements, over all threads.
double instructions(const Trace& trace, double elements) {
  const Value node = trace.task.node;
  const double flops = is_complex(node.dtype()) ? 4 : 1;
  const double maps = elements * trace.cost;
  const double reads = elements * per_read * static_cast<double>(trace.reads.size());
  if (!trace.task.needs_tiles() || node.op() == Op::Part)
    return (maps + reads + elements) * static_cast<double>(*capacity::constant_count(shape_of(trace.reduced)));
  if (is_transform(node.op())) return maps + elements * flops * std::log2(elements + 1);
  const auto order = static_cast<double>(*node[0].shape().back().constant());
  return node.op() == Op::SmallMatmul ? elements * order * (flops + 0.25) : maps + elements * order * (flops + 1);
}

class Clustering {
 public:
  explicit Clustering(std::span<const Trace> traces)
      : traces_(traces), inputs_(traces.size()), reasons_(traces.size()) {
    for (int task = 0; task < std::ssize(traces); ++task) {
      const Trace& trace = traces[task];
      for (const Read& read : trace.reads)
        if (producers_.contains(read.anchor)) inputs_[task].insert(producers_.at(read.anchor));
      if (!trace.task.copy_to) producers_[trace.task.node] = task;
      std::vector<GridAxis>& axes = grids_.emplace_back()[task];
      for (int axis = 0; axis < std::ssize(trace.index); ++axis)
        if (trace.index[axis].varies()) axes.push_back({axis});
      homes_.push_back(task);
      has_tiles_.push_back(trace.task.needs_tiles());
    }
  }

  std::vector<Cluster> run() {
    for (int task = 0; task < std::ssize(traces_); ++task)
      if (traces_[task].task.needs_tiles() && traces_[task].task.node.op() == Op::Part) {
        const int whole = homes_[*inputs_[task].begin()];
        adopt(whole, task, common_grid(whole, task));
      }
    for (bool has_grown = true; std::exchange(has_grown, false);)
      for (int task = 0; task < std::ssize(traces_); ++task)
        for (const int input : inputs_[task] | std::views::reverse) has_grown |= try_merge(input, task);

    std::vector<Cluster> ordered;
    std::vector<bool> is_done(traces_.size());
    for (const int home : homes_) emit(home, is_done, ordered);
    return ordered;
  }

 private:
  bool try_merge(int producer, int consumer) {
    const int first = homes_[producer];
    const int second = homes_[consumer];
    const auto is_apart = [&](int task) {
      return traces_[task].task.is_call() || traces_[task].task.begins_kernel() || traces_[task].has_binds;
    };
    if (first == second || (!has_tiles_[first] && !has_tiles_[second]) || is_apart(producer) || is_apart(consumer))
      return false;
    Grid grid = common_grid(first, second);
    const size_t rank = grid.begin()->second.size();
    const auto loses_axes = [&](int home) { return has_tiles_[home] && grids_[home].begin()->second.size() > rank; };
    std::optional<std::string> refusal = refuse(grid, loses_axes(first) || loses_axes(second));
    if (!refusal && (waits_for(first, second) || waits_for(second, first)))
      refusal = "another step must run between them";
    reasons_[consumer] = refusal.value_or("");
    if (!refusal) adopt(first, second, std::move(grid));
    return !refusal;
  }

  void adopt(int home, int other, Grid grid) {
    for (const int task : std::views::keys(grids_[other])) homes_[task] = home;
    grids_[other].clear();
    grids_[home] = std::move(grid);
    has_tiles_[home] = true;
  }

  // How far the producers would have to move along their axis, for each read by the consumers to find its element at
  // the same point of the grid. Nothing, if some read goes along the axes in another way.
  std::optional<Index> moves_for(const Grid& consumers, size_t own, const Grid& producers, size_t theirs) const {
    Index moves;
    for (const auto& [task, axes] : consumers) {
      const Size& position = traces_[task].index[axes[own].axis];
      const Size& extent = traces_[task].task.node.shape()[axes[own].axis];
      for (const Read& read : traces_[task].reads) {
        const auto producer = producers_.find(read.anchor);
        if (producer == producers_.end() || !producers.contains(producer->second)) continue;
        const auto& [axis, lead] = producers.at(producer->second)[theirs];
        const Size distance = substitute(read.index[axis], Index{position}, Index{0});
        if (read.anchor.shape()[axis] != extent || (distance != 0 && !(distance.constant() && extent.constant())) ||
            read.index[axis] != wrapped(position, distance, extent))
          return std::nullopt;
        moves.push_back(remainder(axes[own].lead + distance - lead, extent));
      }
    }
    return moves;
  }

  // How far the second grid must move along its axis to run with that of the first, if it can.
  std::optional<Size> alignment(const Grid& a, size_t i, const Grid& b, size_t j) const {
    std::optional<Index> moves = moves_for(a, i, b, j);
    const std::optional<Index> opposite = moves_for(b, j, a, i);
    if (!moves || !opposite) return std::nullopt;
    for (const Size& move : *opposite) moves->push_back(remainder(-move, extents(a)[i]));
    if (moves->empty()) return 0;
    return std::ranges::count(*moves, moves->front()) == std::ssize(*moves) ? std::optional(moves->front())
                                                                            : std::nullopt;
  }

  // Their other axes move on chip.
  Grid common_grid(int first, int second) const {
    const Grid& a = grids_[first];
    const Grid& b = grids_[second];
    Grid common;
    for (const Grid* grid : {&a, &b})
      for (const int task : std::views::keys(*grid)) common[task];
    std::set<size_t> taken;
    for (size_t i = 0; i < a.begin()->second.size(); ++i) {
      for (size_t j = 0; j < b.begin()->second.size(); ++j) {
        const std::optional<Size> move = alignment(a, i, b, j);
        if (!move || !taken.insert(j).second) continue;
        // A routine keeps its place, since its plain accesses show the layout which way memory runs.
        const Size back = has_tiles_[first] ? 0 : *move;
        for (const auto& [task, axes] : a) common[task].push_back({axes[i].axis, axes[i].lead - back});
        for (const auto& [task, axes] : b) common[task].push_back({axes[j].axis, axes[j].lead + *move - back});
        break;
      }
    }
    return common;
  }

  std::optional<std::string> refuse(const Grid& grid, bool loses_axes) const {
    std::map<int, int64_t> bytes;
    std::map<int, int> last_readers;
    std::set<Value> buffers;
    double work = 0;
    bool factorises = false;
    for (const auto& [task, axes] : grid) {
      const Trace& trace = traces_[task];
      const Type held = trace.task.needs_tiles() ? working_type(trace.task.node) : trace.task.node.type();
      const std::optional<int64_t> count = capacity::constant_count(tile_shape(held.shape, axes));
      if (!count || !capacity::constant_count(shape_of(trace.reduced)))
        return "their axes do not agree, and only an axis of constant size can stay on chip";
      if (is_factorisation(trace.task) && std::ssize(axes) != std::ranges::count_if(trace.index, &Size::varies))
        return "a kernel factors one matrix at each point of its grid";
      factorises |= is_factorisation(trace.task);
      bytes[task] = *count * std::max(byte_size(held.dtype), 4);
      work += instructions(trace,
                           static_cast<double>(*capacity::constant_count(tile_shape(trace.task.node.shape(), axes))));
      for (const int input : inputs_[task]) last_readers[input] = task;
      for (const Read& read : trace.reads)
        if (!producers_.contains(read.anchor) || !grid.contains(producers_.at(read.anchor)))
          buffers.insert(read.anchor);
    }

    int64_t live = 0;
    for (const auto& [task, own] : bytes) {
      int64_t sum = own;
      for (const auto& [earlier, theirs] : bytes) sum += earlier < task && last_readers[earlier] > task ? theirs : 0;
      live = std::max(live, sum);
    }
    const int64_t largest = std::ranges::max(std::views::values(bytes));
    if (largest > (factorises ? capacity::largest_matrix : capacity::largest_tile) ||
        live > (factorises ? capacity::live_matrices : capacity::live_tiles))
      return "they do not fit on chip together";
    const int64_t threads = factorises ? warp : std::max(warp, 2 * largest / bytes_per_thread);
    if (work > capacity::most_instructions * static_cast<double>(threads) || buffers.size() > most_buffers ||
        overfills_a_pack(bytes))
      return "the kernel would grow too large";
    if (loses_axes && largest > tiny_tile && points(grid).bounds().high < enough_points)
      return "too few blocks would be left";
    if (loses_axes && points(grid).bounds().low < enough_points && is_slow_plane(grid, largest))
      return "too few blocks might be left, and little would be saved";
    return std::nullopt;
  }

  // A CPU copies all the terms of a reduction too.
  bool overfills_a_pack(const std::map<int, int64_t>& bytes) const {
    int64_t all = 0;
    int64_t routines = 0;
    for (const auto& [task, own] : bytes) {
      const Value node = traces_[task].task.node;
      if (node.place() != Place::Host) continue;
      all += own * *capacity::constant_count(shape_of(traces_[task].reduced));
      routines += kind(node.op()) == OpKind::Routine ? 1 : 0;
    }
    return all > capacity::all_packed_tiles || routines > capacity::most_packed_routines;
  }

  // Whether one block takes longer over these two transforms than the library's two kernels do.
  bool is_slow_plane(const Grid& grid, int64_t bytes) const {
    constexpr int64_t most_bytes = 90 << 10;
    constexpr int64_t most_real_bytes = 64 << 10;  // which take one more pass, unless a third task makes up for it
    int transforms = 0;
    bool is_real = false;
    for (const int number : std::views::keys(grid)) {
      const Task& task = traces_[number].task;
      if (!task.needs_tiles() || !is_transform(task.node.op())) continue;
      ++transforms;
      is_real |= task.node.op() == Op::Rfft || task.node.op() == Op::Irfft;
    }
    return transforms == 2 && bytes > (is_real && grid.size() == 2 ? most_real_bytes : most_bytes);
  }

  Shape extents(const Grid& grid) const {
    const auto& [task, axes] = *grid.begin();
    Shape shape;
    for (const GridAxis& along : axes) shape.push_back(shape_of(traces_[task].index)[along.axis]);
    return shape;
  }

  Size points(const Grid& grid) const { return product(extents(grid)); }

  std::set<int> sources(int home) const {
    std::set<int> found;
    for (const int task : std::views::keys(grids_[home]))
      for (const int input : inputs_[task]) found.insert(homes_[input]);
    found.erase(home);
    return found;
  }

  // Through a third cluster.
  bool waits_for(int later, int earlier) const {
    std::set<int> seen = sources(later);
    seen.erase(earlier);
    for (std::vector<int> open(seen.begin(), seen.end()); !open.empty() && !seen.contains(earlier);) {
      const int home = open.back();
      open.pop_back();
      for (const int source : sources(home))
        if (seen.insert(source).second) open.push_back(source);
    }
    return seen.contains(earlier);
  }

  void emit(int home, std::vector<bool>& is_done, std::vector<Cluster>& ordered) const {
    if (is_done[home]) return;
    is_done[home] = true;
    for (const int source : sources(home)) emit(source, is_done, ordered);
    const Shape shape = extents(grids_[home]);
    const Index position = make_index(shape, "i");
    Cluster& cluster = ordered.emplace_back(Cluster{.axes = tile_over(position).axes, .has_tiles = has_tiles_[home]});
    for (const auto& [task, axes] : grids_[home]) {
      Index index(traces_[task].index.size(), 0);
      for (size_t i = 0; i < axes.size(); ++i) index[axes[i].axis] = wrapped(position[i], axes[i].lead, shape[i]);
      cluster.members.push_back({&traces_[task], std::move(index)});
      if (cluster.reason.empty()) cluster.reason = reasons_[task];
    }
  }

  std::span<const Trace> traces_;
  std::map<Value, int> producers_;
  // By task. A cluster is known by one of its tasks, its home.
  std::vector<std::set<int>> inputs_;
  std::vector<std::string> reasons_;
  std::vector<int> homes_;
  // By home.
  std::vector<Grid> grids_;
  std::vector<bool> has_tiles_;
};

}  // namespace

std::vector<Cluster> form_clusters(std::span<const Trace> traces) { return Clustering(traces).run(); }

}  // namespace ingot
