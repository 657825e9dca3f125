// What tests can learn of the calls that were made and the objects that exist, and the calls that they make fail.
#pragma once

namespace ingot::emulator {

// Counts a call of a driver or library function, and tells whether it is to fail for want of memory.
[[nodiscard]] bool is_refused(const char* function);

// A member of each object that the application must give back.
struct Counted {
  Counted();
  Counted(const Counted&) : Counted() {}
  Counted& operator=(const Counted&) = default;
  ~Counted();
};

}  // namespace ingot::emulator

// For tests, which find these with dlsym.
extern "C" {
long ingot_emulator_calls(const char* function);
// Makes its next calls fail.
void ingot_emulator_refuse(const char* function, long count);
// Makes the call after so many others fail, whatever its function, or none if this is negative. Returns what was left
// of the count before, which is negative once that call has come.
long ingot_emulator_refuse_after(long calls);
const char* ingot_emulator_last_refused();
// Memory, events, streams, kernels, graphs, handles, plans and references to the context.
long ingot_emulator_objects();
}
