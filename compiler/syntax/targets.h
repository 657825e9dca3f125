// What can be assigned to.
#pragma once

#include <string>
#include <vector>

#include "compiler/syntax/tree.h"

namespace ingot::syntax {

// Refuses what can't stand left of `=` or after `for`. Returns the names that the target binds.
std::vector<std::string> check_target(const Expression& target);

// The same for an augmented or annotated assignment, which can't unpack.
std::vector<std::string> check_single_target(const Expression& target);

}  // namespace ingot::syntax
