// What the emulator's parts need of the driver, besides its memory and streams.
#pragma once

namespace ingot::emulator {

bool has_current_context();
// Calls a function of the application's, which must call none of the driver's.
void call_back(void (*function)(void*), void* argument);
// A kernel's cudaGraphSetConditional.
void set_conditional(unsigned long long handle, unsigned value);

}  // namespace ingot::emulator
