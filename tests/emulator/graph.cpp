// Graphs, whose nodes run in the order in which they were captured, and the user objects that they keep alive.
#include <algorithm>
#include <map>
#include <optional>

#include "tests/emulator/api.h"
#include "tests/emulator/fault.h"
#include "tests/emulator/stream.h"

struct CUgraphExec_st {
  CUgraph_st graph;
  std::shared_ptr<void> instance = std::make_shared<char>();
};

// The one reference that its creator has.
struct CUuserObject_st {
  std::shared_ptr<void> reference;
  ingot::emulator::Counted counted;
};

namespace ingot::emulator {

// A handle, and the body of the node that has it.
struct Conditional {
  CUgraphConditionalHandle handle;
  CUcontext context;
  CUgraph_st body;
  CUgraph body_handle = nullptr;  // until there is a node
  std::optional<unsigned> value;  // stricter than a GPU: each test needs a value of its own
};

namespace {

// Those of the graphs that are running.
auto& in_reach = *new std::map<CUgraphConditionalHandle, Conditional*>;

void run(const CUgraph_st& graph) {
  for (const auto& conditional : graph.conditionals) in_reach[conditional->handle] = conditional.get();
  for (const Work& node : graph.nodes) node.run();
  for (const auto& conditional : graph.conditionals) in_reach.erase(conditional->handle);
}

void run(Conditional& conditional, bool is_loop) {
  do {
    if (!conditional.value) fault("a conditional node was reached, but no kernel had set its condition");
    if (*std::exchange(conditional.value, std::nullopt) == 0) return;
    run(conditional.body);
  } while (is_loop);
}

bool has_unused_handle(const CUgraph_st& graph) {
  return std::ranges::any_of(graph.conditionals, [](const auto& conditional) {
    return !conditional->body_handle || has_unused_handle(conditional->body);
  });
}

}  // namespace

void set_conditional(unsigned long long handle, unsigned value) {
  if (!in_reach.contains(handle)) fault("a condition was set from outside its graph");
  in_reach[handle]->value = value;
}

CUresult api::cuGraphConditionalHandleCreate(CUgraphConditionalHandle* handle, CUgraph graph, CUcontext context,
                                             unsigned, unsigned flags) {
  static CUgraphConditionalHandle handles_made = 0;
  if (flags != 0) fault("the emulator's conditions have no default values");
  if (!graph || !context) return CUDA_ERROR_INVALID_VALUE;
  return give(handle, graph->conditionals.emplace_back(std::make_shared<Conditional>(++handles_made, context))->handle);
}

CUresult api::cuGraphAddNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies, const CUgraphEdgeData*,
                             size_t count, CUgraphNodeParams* parameters) {
  CUDA_CONDITIONAL_NODE_PARAMS& wanted = parameters->conditional;
  if (parameters->type != CU_GRAPH_NODE_TYPE_CONDITIONAL || wanted.type == CU_GRAPH_COND_TYPE_SWITCH ||
      wanted.size != 1)
    fault("the emulator adds only IF and WHILE nodes, with one body");
  if (count > 1 || (count == 1 ? dependencies[0] : nullptr) != graph->last())
    fault("race: a conditional node does not follow the node before");
  const auto found = std::ranges::find(graph->conditionals, wanted.handle, &Conditional::handle);
  if (found == graph->conditionals.end() || (*found)->body_handle || (*found)->context != wanted.ctx)
    return CUDA_ERROR_INVALID_VALUE;
  Conditional& conditional = **found;
  conditional.body_handle = &conditional.body;
  wanted.phGraph_out = &conditional.body_handle;
  const bool is_loop = wanted.type == CU_GRAPH_COND_TYPE_WHILE;
  return give(node,
              &graph->nodes.emplace_back(Work{"conditional", [&conditional, is_loop] { run(conditional, is_loop); }}));
}

CUresult api::cuGraphGetNodes(CUgraph graph, CUgraphNode* nodes, size_t* count) {
  if (nodes && *count != graph->nodes.size()) fault("the emulator lists all of a graph's nodes");
  if (nodes) std::ranges::transform(graph->nodes, nodes, [](CUgraphNode_st& node) { return &node; });
  return give(count, graph->nodes.size());
}

CUresult api::cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType* type) {
  if (node->kind == "conditional") return give(type, CU_GRAPH_NODE_TYPE_CONDITIONAL);
  if (node->kind == "copy") return give(type, CU_GRAPH_NODE_TYPE_MEMCPY);
  return give(type, node->kind == "fill" ? CU_GRAPH_NODE_TYPE_MEMSET : CU_GRAPH_NODE_TYPE_KERNEL);
}

CUresult api::cuGraphDestroy(CUgraph graph) {
  delete graph;
  return CUDA_SUCCESS;
}

CUresult api::cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph, unsigned long long) {
  return in_context([&] {
    if (!graph || has_unused_handle(*graph)) return CUDA_ERROR_INVALID_VALUE;
    if (!graph->conditionals.empty() && !graph->instance.expired()) return CUDA_ERROR_NOT_SUPPORTED;
    *executable = new CUgraphExec_st{*graph};
    graph->instance = (*executable)->instance;
    return CUDA_SUCCESS;
  });
}

CUresult api::cuGraphExecUpdate(CUgraphExec executable, CUgraph graph, CUgraphExecUpdateResultInfo* info) {
  const bool is_alike = graph->conditionals.empty() &&
                        std::ranges::equal(executable->graph.nodes, graph->nodes, {}, &Work::kind, &Work::kind);
  *info = {is_alike ? CU_GRAPH_EXEC_UPDATE_SUCCESS : CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED};
  return is_alike ? give(&executable->graph, *graph) : CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE;
}

CUresult api::cuGraphExecDestroy(CUgraphExec executable) {
  delete executable;
  return CUDA_SUCCESS;
}

CUresult api::cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  return submit(stream, {"graph", [executable] { run(executable->graph); }});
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
