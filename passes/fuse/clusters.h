// Which tasks share a kernel with tiles. Such a kernel grows from a generated routine towards its producers and its
// consumers. Tasks in it agree only on the axes of the grid: each keeps the rest of its tensor on chip, where the
// others may read any element.
#pragma once

#include "passes/fuse/trace.h"

namespace ingot {

struct Cluster {
  struct Member {
    const Trace* trace;
    Index index;  // its position along the grid's axes, and 0 elsewhere
  };
  std::vector<Member> members;  // one, unless it has tiles
  std::vector<TileAxis> axes;
  bool has_tiles = false;
  std::string reason;  // see Step::reason
};

// The traces come each after those that it reads, and so do the clusters.
std::vector<Cluster> form_clusters(std::span<const Trace> traces);

}  // namespace ingot
