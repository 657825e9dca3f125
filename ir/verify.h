// The invariants that hold between passes. A broken one is a bug.
#pragma once

#include "ir/schedule.h"

namespace ingot {

// What the passes so far have established; each includes those before it.
enum class Stage : uint8_t {
  Elaborated,
  Typed,      // every op has operands of one type, and every value is Data
  Placed,     // every value has a place, and only a Transfer crosses between them
  Scheduled,  // every buffer is written before it is read
  Planned,    // buffers that live at the same time start at different offsets
};

void verify(const Program& program, Stage stage, std::string_view after_pass);

}  // namespace ingot
