// What the other stand-in libraries need of the driver, besides its memory.
#pragma once

namespace ingot::emulator {

bool has_current_context();

}  // namespace ingot::emulator
