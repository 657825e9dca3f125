#include "python/native/in_flight.h"

#include <atomic>
#include <deque>
#include <list>
#include <map>

namespace ingot::python {
namespace {

// A host that runs far ahead of the GPU would otherwise fill it with arrays that the program has dropped.
constexpr size_t max_held_bytes = 1 << 30, calls_always_allowed = 4;

struct Batch {
  std::vector<Held> arguments;
  size_t bytes;
  CUevent event;
  // Repeating a call records no event, which would cost about as much as the call.
  bool is_used_after_event = false;
};

struct Queue {
  void mark_end(Batch& batch) const {
    const Gpu::Scope scope(*stream.gpu);
    check(driver().cuEventRecord(batch.event, stream.handle), "record an event");
    batch.is_used_after_event = false;
  }

  Batch pop() {
    Batch oldest = std::move(batches.front());
    batches.pop_front();
    bytes -= oldest.bytes;
    return oldest;
  }

  Stream stream;
  std::deque<Batch> batches;
  size_t bytes = 0;
};

struct GraphHold {
  std::vector<Held> arguments;
  std::atomic<bool> is_destroyed = false;  // set by a thread of the driver's
};

using Queues = std::map<std::pair<Gpu*, CUstream>, Queue>;
using GraphHolds = std::list<GraphHold>;

// Dropping a reference can run any Python code, calls of ours included, so it waits until the tables are in order.
struct Finished {
  std::vector<Batch> batches;
  std::vector<Stream> streams;
  GraphHolds graphs;
};

// A failed GPU is done too. The next call reports it.
bool is_done(const Queue& queue, bool asks_stream) {
  const Batch& oldest = queue.batches.front();
  if ((oldest.is_used_after_event && !asks_stream) || !queue.stream.can_be_queried()) return false;
  const Gpu::Scope scope(*queue.stream.gpu);
  return (oldest.is_used_after_event ? driver().cuStreamQuery(queue.stream.handle)
                                     : driver().cuEventQuery(oldest.event)) != CUDA_ERROR_NOT_READY;
}

void release(bool asks_streams) {
  Finished finished;
  Queues& queues = lasting<Queues>();
  for (auto next = queues.begin(); next != queues.end();) {
    const auto at = next++;
    Queue& queue = at->second;
    while (!queue.batches.empty() && is_done(queue, asks_streams)) {
      finished.batches.push_back(queue.pop());
      queue.stream.gpu->give_back(finished.batches.back().event);
    }
    if (!queue.batches.empty()) continue;
    finished.streams.push_back(queue.stream);
    queues.erase(at);
  }
  GraphHolds& graphs = lasting<GraphHolds>();
  for (auto next = graphs.begin(); next != graphs.end();)
    if (const auto at = next++; at->is_destroyed) finished.graphs.splice(finished.graphs.end(), graphs, at);
}

void wait_for(Batch batch, Gpu& gpu) {
  const Gpu::Scope scope(gpu);
  without_gil([&] { return driver().cuEventSynchronize(batch.event); });
  gpu.give_back(batch.event);
}

}  // namespace

void hold_until_done(const Stream& stream, std::vector<Held> arguments) {
  Queues& queues = lasting<Queues>();
  const Queues::key_type key{stream.gpu, stream.handle};
  const auto found = queues.find(key);
  if (found != queues.end() && !found->second.batches.empty() && found->second.batches.back().arguments == arguments) {
    found->second.batches.back().is_used_after_event = true;
    release(false);
    return;
  }

  release(false);
  for (auto& [unused, queue] : queues)
    if (!queue.batches.empty() && queue.batches.back().is_used_after_event && queue.stream.can_be_queried())
      queue.mark_end(queue.batches.back());
  if (arguments.empty()) return;

  size_t bytes = 0;
  for (const Held& held : arguments) bytes += held.bytes;
  CUevent event = stream.gpu->take_event();
  Queue& queue = queues.try_emplace(key, Queue{stream}).first->second;
  queue.bytes += bytes;
  queue.mark_end(queue.batches.emplace_back(std::move(arguments), bytes, event));
  if (queue.bytes > max_held_bytes && queue.batches.size() > calls_always_allowed) wait_for(queue.pop(), *stream.gpu);
}

void hold_for_graph(const Stream& stream, std::vector<Held> arguments) {
  if (arguments.empty()) return;
  GraphHold& hold = lasting<GraphHolds>().emplace_back(std::move(arguments));
  const auto destroyed = [](void* state) { static_cast<GraphHold*>(state)->is_destroyed = true; };
  const Gpu::Scope scope(*stream.gpu);
  CUstreamCaptureStatus status{};
  cuuint64_t id = 0;
  CUgraph graph = nullptr;
  CUuserObject object = nullptr;
  check(driver().cuStreamGetCaptureInfo(stream.handle, &status, &id, &graph, nullptr, nullptr, nullptr),
        "find the graph that is being captured");
  check(driver().cuUserObjectCreate(&object, &hold, destroyed, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC), "watch a graph");
  check(driver().cuGraphRetainUserObject(graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE), "watch a graph");
}

void release_finished() {
  if (!Gpu::has_forked()) release(true);
}

}  // namespace ingot::python
