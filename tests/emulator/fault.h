// A fault ends the process with a message, as a sticky error would end a real context.
#pragma once

namespace ingot::emulator {

// Writes "emulator: " and the message to stderr, naming the current Activity.
[[noreturn]] __attribute__((format(printf, 1, 2))) void fault(const char* format, ...);

// A kernel or library routine in progress. While there is one, every bad access is its fault.
class Activity {
 public:
  Activity(const char* kind, const char* name);
  Activity(const Activity&) = delete;
  ~Activity();
};

// Turns bad accesses to device memory into faults. Other signals go on to the handlers that were there before.
void catch_bad_accesses();

}  // namespace ingot::emulator
