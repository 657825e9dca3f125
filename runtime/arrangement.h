// Where a call's temporaries lie in its workspace.
#pragma once

#include "runtime/cache.h"
#include "runtime/key.h"

namespace ingot::runtime {

class Arranger {
 public:
  // As ingot_runtime.arrange. The answer lasts until the next call.
  std::span<const int64_t> arrange(int64_t open_count, std::span<const int64_t> lifetimes,
                                   std::span<const int64_t> bytes);

 private:
  Key key_;
  Cache<Key, std::vector<int64_t>, 2 * max_cached_shapes> known_;
};

}  // namespace ingot::runtime
