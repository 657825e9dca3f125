// Loading a graph file.
#pragma once

#include "ir/diagnostic.h"

namespace ingot {

// Drops a byte-order mark and makes every line ending '\n'.
std::shared_ptr<const Source> read_source(const std::string& path);

}  // namespace ingot
