// What the emulator's parts need of the driver, besides its memory and streams.
#pragma once

namespace ingot::emulator {

bool has_current_context();
// For a library's function. It needs the device's mutex.
void count_call(const char* function);
// Calls a function of the application's, which must call none of the driver's.
void call_back(void (*function)(void*), void* argument);
// A kernel's cudaGraphSetConditional.
void set_conditional(unsigned long long handle, unsigned value);

}  // namespace ingot::emulator

// For tests, which find these with dlsym. Both take the name of a driver function, and the first a library's too.
extern "C" long ingot_emulator_calls(const char* function);
// Makes its next calls fail for want of memory.
extern "C" void ingot_emulator_refuse(const char* function, long count);
