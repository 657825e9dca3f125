#include "runtime/cuda/graphs.h"

#include <algorithm>

namespace ingot::runtime {
namespace {

using OwnedGraph = std::unique_ptr<CUgraph_st, decltype(Driver::cuGraphDestroy)>;

// The caller's stream will not do for this: the default one cannot be captured, and others may be in use elsewhere.
OwnedGraph capture(Segment& segment, CUstream side) {
  const std::shared_lock lock(capture_mutex());
  check(driver().cuStreamBeginCapture(side, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL), "begin a capture");
  const ingot_status status = ErrorRecord().guard([&] { segment.issue(side); });
  CUgraph handle = nullptr;
  check(driver().cuStreamEndCapture(side, &handle), "end a capture");  // even after a failure, to free the stream
  OwnedGraph graph(handle, driver().cuGraphDestroy);
  if (status != INGOT_OK) throw Failure(status, "could not capture a segment");
  return graph;
}

}  // namespace

bool Graphs::Family::recurs(uint64_t hash) {
  if (std::ranges::count(recent_values, hash) > 0) return true;
  recent_values[value_count++ % recent_values.size()] = hash;
  return false;
}

uint64_t Graphs::Family::last_use() const {
  uint64_t last = last_seen;
  for (const Graph& graph : graphs) last = std::max(last, graph.last_use);
  return last;
}

void Graphs::begin_call() {
  call_start_ = clock_;
  shapes_in_call_ = 0;
}

bool Graphs::launch(Segment& segment, const Key* call) {
  if (shapes_in_call_ >= max_shapes_per_call && !segment.has_regions() && !families_.contains(segment.shape().hash()))
    return false;
  Family& family = family_of(segment.shape());
  if (family.refusals >= max_refusals) return false;
  Graph* graph = nullptr;
  const bool is_chosen = ErrorRecord().guard([&] { graph = choose(family, segment); }) == INGOT_OK;
  if (is_chosen && !graph) return false;
  if (!is_chosen || !start(*graph)) {
    ++family.refusals;
    drop_graphs(family);
    return false;
  }
  if (call && graph->is_settled) {
    forget_call(*graph);
    graph->call = *call;
    calls_[call->hash()] = graph;
  }
  return true;
}

bool Graphs::relaunch(const Key& call) {
  Graph* graph = find(call);
  return graph && start(*graph);
}

void Graphs::clear() {
  calls_.clear();
  families_.clear();
}

Graphs::Graph* Graphs::find(const Key& call) const {
  const auto found = calls_.find(call.hash());
  return found != calls_.end() && found->second->call == call ? found->second : nullptr;
}

Graphs::Family& Graphs::family_of(const Key& shape) {
  if (families_.size() == max_shapes && !families_.contains(shape.hash())) {
    const auto oldest =
        std::ranges::min_element(families_, {}, [](const auto& item) { return item.second.last_use(); });
    drop_graphs(oldest->second);
    families_.erase(oldest);
  }
  Family& family = families_[shape.hash()];
  if (family.shape != shape) {
    drop_graphs(family);
    family = {shape};
  }
  if (family.last_seen <= call_start_) ++shapes_in_call_;
  family.last_seen = ++clock_;
  return family;
}

// Null where issuing the segment directly is the cheaper way.
Graphs::Graph* Graphs::choose(Family& family, Segment& segment) {
  if (const auto same = std::ranges::find(family.graphs, segment.values(), &Graph::values);
      same != family.graphs.end()) {
    same->is_settled = true;
    return &*same;
  }
  const bool is_first = family.value_count == 0, recurs = family.recurs(segment.values().hash());
  // An update costs the CPU more than one launch does, but less than two.
  if (!segment.has_regions() && (is_first || (segment.size() == 1 && !recurs))) return nullptr;
  Graph& graph = graph_to_overwrite(family);
  record(graph, segment);
  graph.is_settled = recurs;
  return &graph;
}

Graphs::Graph& Graphs::graph_to_overwrite(Family& family) {
  std::list<Graph>& graphs = family.graphs;
  if (const auto changing = std::ranges::find(graphs, false, &Graph::is_settled); changing != graphs.end())
    return *changing;
  if (graphs.size() < max_graphs_per_shape) return graphs.emplace_back();
  return *std::ranges::min_element(graphs, {}, &Graph::last_use);
}

// Launches that are already queued keep their old values.
void Graphs::record(Graph& graph, Segment& segment) {
  forget_call(graph);
  const OwnedGraph captured = capture(segment, stream_.side());
  CUgraphExecUpdateResultInfo why_not{};
  if (!graph.executable || segment.has_regions() ||
      driver().cuGraphExecUpdate(graph.executable.get(), captured.get(), &why_not) != CUDA_SUCCESS) {
    CUgraphExec executable = nullptr;
    check(driver().cuGraphInstantiateWithFlags(&executable, captured.get(), 0), "instantiate a graph");
    graph.executable = context_.own(executable, driver().cuGraphExecDestroy);
  }
  graph.values = segment.values();
}

bool Graphs::start(Graph& graph) {
  graph.last_use = ++clock_;
  return driver().cuGraphLaunch(graph.executable.get(), stream_.queue()) == CUDA_SUCCESS;
}

void Graphs::forget_call(Graph& graph) {
  if (find(graph.call) == &graph) calls_.erase(graph.call.hash());
  graph.call.clear();
}

void Graphs::drop_graphs(Family& family) {
  for (Graph& graph : family.graphs) forget_call(graph);
  family.graphs.clear();
}

}  // namespace ingot::runtime
