// Numbers on the command line.
#pragma once

#include <optional>

#include "ir/literal.h"

namespace ingot::cli {

// A number as Python spells or prints it, or arithmetic on such: True, 1_000, 1e-3, (1-2j), inf, 2**20.
std::optional<Literal> parse_number(const std::string& word);

}  // namespace ingot::cli
