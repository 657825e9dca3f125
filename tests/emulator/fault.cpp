#include "tests/emulator/fault.h"

#include <signal.h>
#include <sysexits.h>
#include <unistd.h>

#include <cstdarg>
#include <cstdio>

#include "tests/emulator/memory.h"

namespace ingot::emulator {
namespace {

const char *activity_kind, *activity_name;
struct sigaction previous_actions[NSIG];

void handle_signal(int number, siginfo_t* info, void*) {
  if (number == SIGFPE) {
    if (activity_kind) fault("integer division by zero, or overflow in a division");
  } else if (const Allocation* allocation = find_allocation(reinterpret_cast<uintptr_t>(info->si_addr))) {
    const ptrdiff_t offset = static_cast<char*>(info->si_addr) - allocation->data();
    const char* what = !activity_kind                         ? "host access to device memory"
                       : !allocation->contains(offset, 1)     ? "out-of-bounds access"
                       : allocation->access() == Access::Read ? "write to a read-only argument"
                                                              : "access to memory that is no argument";
    fault("%s, at byte %td of a buffer of %zu bytes", what, offset, allocation->size());
  } else if (activity_kind) {
    fault("access to %p, which is not device memory", info->si_addr);
  }
  sigaction(number, &previous_actions[number], nullptr);  // the instruction runs again, and reaches that handler
}

}  // namespace

void fault(const char* format, ...) {
  std::fputs("emulator: ", stderr);
  if (activity_kind) std::fprintf(stderr, "in %s %s: ", activity_kind, activity_name);
  va_list arguments;
  va_start(arguments, format);
  std::vfprintf(stderr, format, arguments);
  va_end(arguments);
  std::fputc('\n', stderr);
  _exit(EX_SOFTWARE);
}

Activity::Activity(const char* kind, const char* name) {
  catch_bad_accesses();  // a test framework may have put its own handlers in since
  activity_kind = kind;
  activity_name = name;
}

Activity::~Activity() { activity_kind = nullptr; }

void catch_bad_accesses() {
  struct sigaction action = {};
  action.sa_sigaction = handle_signal;
  action.sa_flags = SA_SIGINFO;
  for (int number : {SIGSEGV, SIGBUS, SIGFPE}) {
    struct sigaction previous;
    sigaction(number, &action, &previous);
    if (previous.sa_sigaction != handle_signal) previous_actions[number] = previous;
  }
}

}  // namespace ingot::emulator
