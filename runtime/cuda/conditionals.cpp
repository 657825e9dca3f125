#include "runtime/cuda/conditionals.h"

#include <cstdlib>
#include <utility>

namespace ingot::runtime {
namespace {

constexpr const char* kernel_names[] = {"ingot_set_condition"};

// Where a stream's capture stands. It is valid until the stream is next used.
struct Frontier {
  explicit Frontier(CUstream stream) {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    check(driver().cuStreamGetCaptureInfo(stream, &status, nullptr, &graph, &nodes, &edges, &count),
          "inspect a capture");
    if (status == CU_STREAM_CAPTURE_STATUS_INVALIDATED)
      check(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "add a loop or branch to a graph");
    if (status == CU_STREAM_CAPTURE_STATUS_NONE) graph = nullptr;
  }

  CUgraph graph = nullptr;  // null if there is no capture
  const CUgraphNode* nodes = nullptr;
  const CUgraphEdgeData* edges = nullptr;
  size_t count = 0;
};

// Gives the node's body, which is empty.
CUgraph append_node(CUstream stream, const CUDA_CONDITIONAL_NODE_PARAMS& conditional) {
  CUgraphNodeParams parameters{.type = CU_GRAPH_NODE_TYPE_CONDITIONAL, .reserved1 = {}};
  parameters.conditional = conditional;
  const Frontier frontier(stream);
  CUgraphNode node = nullptr;
  check(driver().cuGraphAddNode(&node, frontier.graph, frontier.nodes, frontier.edges, frontier.count, &parameters),
        "add a conditional node to a graph");
  check(driver().cuStreamUpdateCaptureDependencies(stream, &node, nullptr, 1, CU_STREAM_SET_CAPTURE_DEPENDENCIES),
        "continue a capture after a conditional node");
  return parameters.conditional.phGraph_out[0];
}

// A library might capture other nodes, which the driver would refuse only at instantiation, and with no reason.
void check_body(CUgraph body) {
  size_t count = 0;
  check(driver().cuGraphGetNodes(body, nullptr, &count), "inspect a graph");
  std::vector<CUgraphNode> nodes(count);
  if (count > 0) check(driver().cuGraphGetNodes(body, nodes.data(), &count), "inspect a graph");
  for (CUgraphNode node : nodes) {
    CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
    check(driver().cuGraphNodeGetType(node, &type), "inspect a graph");
    constexpr CUgraphNodeType allowed[] = {CU_GRAPH_NODE_TYPE_KERNEL, CU_GRAPH_NODE_TYPE_MEMCPY,
                                           CU_GRAPH_NODE_TYPE_MEMSET, CU_GRAPH_NODE_TYPE_EMPTY,
                                           CU_GRAPH_NODE_TYPE_GRAPH,  CU_GRAPH_NODE_TYPE_CONDITIONAL};
    if (std::ranges::count(allowed, type) == 0)
      throw Failure(INGOT_DEVICE_ERROR, "a loop or branch in a graph cannot hold a node of type ",
                    static_cast<int>(type));
  }
}

}  // namespace

Conditionals::Conditionals(Device& device, PrimaryContext& context, Stream& stream)
    : device_(device), context_(context), stream_(stream), is_disabled_(std::getenv("INGOT_NO_CONDITIONAL_NODES")) {}

bool Conditionals::set_up() {
  if (is_disabled_ || is_refused_) return false;
  if (!kernels_) load();
  if (kernels_) device_.hold(kernels_);
  return kernels_ != nullptr;
}

// Without the kernel the host drives loops. A lack of memory may pass, though, and a capture has no other way.
void Conditionals::load() {
  ErrorRecord errors;
  const ingot_status status = errors.guard([&] {
    kernels_ =
        context_.own(new OwnKernels(context_.gpu(), conditionals_ptx, kernel_names), std::default_delete<OwnKernels>());
    set(Pass(), 0, {});
  });
  if (status == INGOT_OK) return;
  kernels_.reset();
  is_refused_ = status != INGOT_OUT_OF_MEMORY;
  if (!is_refused_ && (device_.issue() == Issue::Never || stream_.is_capturing()))
    throw Failure(status, errors.error().message);
}

void Conditionals::issue(const Condition& condition, Segment& body, CUstream stream) {
  if (Frontier(stream).graph) return add_node(condition, body, stream);
  while (read_condition(condition, stream)) {
    body.issue(stream);
    if (!condition.is_loop) return;
  }
}

void Conditionals::release() {
  is_refused_ = false;
  device_.retire(std::exchange(kernels_, nullptr));
}

// A kernel sets the condition before the node: a default value would serve only an inner region's first entry.
void Conditionals::add_node(const Condition& condition, Segment& body, CUstream stream) {
  const CUstream inner = stream_.side(depth_ + 1);
  CUgraphConditionalHandle handle = 0;
  check(driver().cuGraphConditionalHandleCreate(&handle, Frontier(stream).graph, context_.handle(), 0, 0),
        "create a graph's condition");
  set({stream, 0, 0}, handle, condition);
  const CUgraph graph =
      append_node(stream, {.handle = handle,
                           .type = condition.is_loop ? CU_GRAPH_COND_TYPE_WHILE : CU_GRAPH_COND_TYPE_IF,
                           .size = 1,
                           .ctx = context_.handle()});

  check(driver().cuStreamBeginCaptureToGraph(inner, graph, nullptr, nullptr, 0, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL),
        "begin to capture a loop or branch");
  ++depth_;
  ErrorRecord errors;
  const ingot_status status = errors.guard([&] {
    body.issue(inner);
    if (condition.is_loop) set({inner, 0, 0}, handle, condition);
  });
  --depth_;
  CUgraph same = nullptr;
  const CUresult ending = driver().cuStreamEndCapture(inner, &same);  // even after a failure, to free the stream
  if (status != INGOT_OK) throw Failure(status, errors.error().message);
  check(ending, "capture a loop or branch");
  check_body(graph);
}

void Conditionals::set(const Pass& pass, CUgraphConditionalHandle handle, const Condition& condition) {
  kernels_->launch(pass, 0, 1, 1, {static_cast<int64_t>(handle), condition.flag, condition.record});
}

bool read_condition(const Condition& condition, CUstream stream) {
  char flag = 0;
  FailureRecord record;
  CUresult result = driver().cuMemcpyDtoHAsync(&flag, condition.flag, sizeof flag, stream);
  if (result == CUDA_SUCCESS && condition.record)
    result = driver().cuMemcpyDtoHAsync(&record, condition.record, sizeof record, stream);
  check(driver().cuStreamSynchronize(stream), "finish the GPU's work");
  check(result, "read a condition from the GPU");
  return flag != 0 && !record.has_just_failed();
}

}  // namespace ingot::runtime
