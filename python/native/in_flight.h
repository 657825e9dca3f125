// Keeps arguments alive while the GPU may still use them.
#pragma once

#include "python/native/gpu.h"

namespace ingot::python {

struct Held {
  bool operator==(const Held& other) const { return array.is(other.array) && data == other.data; }

  nb::object array, capsule;
  const void* data;
  size_t bytes;
};

// Until the work that is now queued on the stream is done. Waits if very much is held already.
void hold_until_done(const Stream& stream, std::vector<Held> arguments);

// Until the graph that the stream is capturing, and all that is instantiated from it, is destroyed.
void hold_for_graph(const Stream& stream, std::vector<Held> arguments);

// Lets go of all that the GPU is done with, without waiting.
void release_finished();

}  // namespace ingot::python
