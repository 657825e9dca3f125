// Replays segments that recur as CUDA graphs.
#pragma once

#include <array>
#include <list>
#include <unordered_map>

#include "runtime/cuda/segment.h"
#include "runtime/cuda/stream.h"

namespace ingot::runtime {

// A shape gets a graph when it comes a second time. Values that keep changing share that graph, which is updated for
// each; values that come back settle in a graph of their own. A segment with regions gets a graph at once, since
// the host would else have to wait for each trip, and a new one in place of an update.
//
// Graphs only save time, so nothing here fails: where the driver refuses something, nothing has been queued, and the
// segment is to be issued directly. The stream must not be capturing.
class Graphs {
 public:
  Graphs(PrimaryContext& context, Stream& stream) : context_(context), stream_(stream) {}

  void begin_call();
  // Whether it launched the segment. `call`, if given, is a call whose whole work this is.
  bool launch(Segment& segment, const Key* call);

  // `relaunch` needs no Relaxed mode, and `knows` not even a current context.
  bool knows(const Key& call) const { return find(call); }
  bool relaunch(const Key& call);

  void clear();

 private:
  static constexpr size_t max_shapes = 128, max_graphs_per_shape = 8;
  static constexpr size_t max_shapes_per_call = max_shapes / 2;  // or a long loop could displace all others
  static constexpr int max_refusals = 3;                         // one may be another thread's doing

  struct Graph {
    std::shared_ptr<CUgraphExec_st> executable;
    Key values, call;
    bool is_settled = false;
    uint64_t last_use = 0;
  };

  struct Family {
    // Notes a hash of values, and tells whether it came lately.
    bool recurs(uint64_t hash);
    uint64_t last_use() const;

    Key shape;
    std::list<Graph> graphs;
    std::array<uint64_t, max_graphs_per_shape> recent_values{};
    size_t value_count = 0;
    uint64_t last_seen = 0;
    int refusals = 0;
  };

  Graph* find(const Key& call) const;
  Family& family_of(const Key& shape);
  Graph* choose(Family& family, Segment& segment);
  Graph& graph_to_overwrite(Family& family);
  void record(Graph& graph, Segment& segment);
  bool start(Graph& graph);
  void forget_call(Graph& graph);
  void drop_graphs(Family& family);

  PrimaryContext& context_;
  Stream& stream_;
  std::unordered_map<uint64_t, Family> families_;  // by their shapes' hashes
  std::unordered_map<uint64_t, Graph*> calls_;     // by their calls' hashes
  uint64_t clock_ = 0, call_start_ = 0;
  size_t shapes_in_call_ = 0;
};

}  // namespace ingot::runtime
