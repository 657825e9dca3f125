// An entry's arguments, from NAME=VALUE words, --in, defaults, the sizes of tensors and --random, in that order.
#pragma once

#include "compiler/cli/invocation.h"

namespace ingot::cli {

// One for each parameter, of its element type and rank. Whether tensors agree with each other is left to the call.
std::vector<Array> gather_arguments(const Function& entry, const Invocation& invocation);

// The sizes and `int` parameters that follow from the NAME=VALUE words and the defaults. Others may be missing.
std::map<std::string, int64_t> gather_sizes(const Function& entry, const Invocation& invocation);

}  // namespace ingot::cli
