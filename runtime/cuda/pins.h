// Keeps alive what the caller's captured graphs use, for as long as they exist.
#pragma once

#include <chrono>
#include <vector>

#include "runtime/cuda/stream.h"
#include "runtime/device.h"

namespace ingot::runtime {

struct Pin;

// The driver tells of a graph's end on a thread that may call no CUDA function, so resources are let go of later.
class Pins {
 public:
  Pins();
  Pins(const Pins&) = delete;
  // What graphs still use is left to release_orphans.
  ~Pins();

  void add(const Capture& capture, const Resource& resource);
  // Forgets graphs that are gone, and appends what nothing else uses.
  void collect(std::vector<Resource>& unused);
  // Gives the driver time to tell of graphs that were only just destroyed.
  void await(std::chrono::milliseconds patience) const;
  bool empty() const;

 private:
  std::vector<Pin> pins_;
};

// Lets go of what destroyed contexts left to graphs that are now gone too.
void release_orphans();

}  // namespace ingot::runtime
