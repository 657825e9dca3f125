// Graphs, whose nodes run in the order in which they were captured, and the user objects that they keep alive.
#include <algorithm>

#include "tests/emulator/api.h"
#include "tests/emulator/fault.h"
#include "tests/emulator/stream.h"

struct CUgraphExec_st {
  CUgraph_st graph;
};

// The one reference that its creator has.
struct CUuserObject_st {
  std::shared_ptr<void> reference;
};

namespace ingot::emulator {

CUresult api::cuGraphDestroy(CUgraph graph) {
  delete graph;
  return CUDA_SUCCESS;
}

CUresult api::cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph, unsigned long long) {
  return in_context([&] { return graph ? give(executable, new CUgraphExec_st{*graph}) : CUDA_ERROR_INVALID_VALUE; });
}

CUresult api::cuGraphExecUpdate(CUgraphExec executable, CUgraph graph, CUgraphExecUpdateResultInfo* info) {
  const bool is_alike = std::ranges::equal(executable->graph.nodes, graph->nodes, {}, &Work::kind, &Work::kind);
  *info = {is_alike ? CU_GRAPH_EXEC_UPDATE_SUCCESS : CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED};
  return is_alike ? give(&executable->graph, *graph) : CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE;
}

CUresult api::cuGraphExecDestroy(CUgraphExec executable) {
  delete executable;
  return CUDA_SUCCESS;
}

CUresult api::cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  return submit(stream, {"graph", [executable] {
                           for (const Work& node : executable->graph.nodes) node.run();
                         }});
}

CUresult api::cuUserObjectCreate(CUuserObject* object, void* data, CUhostFn destroy, unsigned count, unsigned flags) {
  if (flags != CU_USER_OBJECT_NO_DESTRUCTOR_SYNC) return CUDA_ERROR_INVALID_VALUE;
  if (count != 1) fault("the emulator's user objects start with one reference");
  return give(object, new CUuserObject_st{{data, [destroy](void* unused) { call_back(destroy, unused); }}});
}

CUresult api::cuUserObjectRelease(CUuserObject object, unsigned count) {
  if (count != 1) return CUDA_ERROR_INVALID_VALUE;
  delete object;
  return CUDA_SUCCESS;
}

CUresult api::cuGraphRetainUserObject(CUgraph graph, CUuserObject object, unsigned count, unsigned flags) {
  graph->user_objects.push_back(object->reference);
  return flags == CU_GRAPH_USER_OBJECT_MOVE ? api::cuUserObjectRelease(object, count) : CUDA_SUCCESS;
}

}  // namespace ingot::emulator
