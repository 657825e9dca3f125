// Host memory for tensors and workspaces.
#pragma once

#include <cstddef>

namespace ingot::runtime {

// Aligned as a workspace is, and for std::free. Null if there is none.
void* allocate_on_host(size_t bytes);

}  // namespace ingot::runtime
