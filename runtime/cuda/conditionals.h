// Issues regions: as conditional nodes of a graph, or else trip by trip from the host.
#pragma once

#include "runtime/cuda/own_kernels.h"
#include "runtime/cuda/segment.h"
#include "runtime/cuda/stream.h"

namespace ingot::runtime {

class Conditionals {
 public:
  Conditionals(Device& device, PrimaryContext& context, Stream& stream);

  // Whether there can be conditional nodes. It sets up what `issue` needs.
  bool set_up();
  // Adds a node if the stream is being captured. If not, it waits before each trip.
  void issue(const Condition& condition, Segment& body, CUstream stream);
  void release();

 private:
  void load();
  void add_node(const Condition& condition, Segment& body, CUstream stream);
  void set(const Pass& pass, CUgraphConditionalHandle handle, const Condition& condition);

  Device& device_;
  PrimaryContext& context_;
  Stream& stream_;
  std::shared_ptr<OwnKernels> kernels_;
  bool is_disabled_, is_refused_ = false;
  size_t depth_ = 0;  // of the body that is being captured
};

// Waits for the stream.
bool read_condition(const Condition& condition, CUstream stream);

}  // namespace ingot::runtime
