#pragma once

#include <string>
#include <vector>

namespace ingot {

// The one of `names` that `misspelt` most likely stands for, as a hint; empty if none is near.
std::string suggest(std::string_view misspelt, const std::vector<std::string>& names);

}  // namespace ingot
