// The table through which modules reach the runtime.
#pragma once

#include <ingot/module.h>

namespace ingot::runtime {

extern const ingot_runtime services;

}  // namespace ingot::runtime
