// Stacks to switch between. swapcontext would make a system call each time, so it only starts them.
#pragma once

#include <setjmp.h>

#include <cstddef>

namespace ingot::emulator {

class Fiber {
 public:
  // Stands for whichever stack first switches away through it.
  Fiber() = default;
  // Runs `body`, which never returns, from the first switch to it. Its stack is never freed.
  explicit Fiber(void (*body)()) : body_(body) {}
  Fiber(const Fiber&) = delete;

  // Called on the running fiber. Returns when another switches back.
  void switch_to(Fiber& next);

 private:
  [[noreturn]] void start(Fiber& from);
  // These tell AddressSanitizer of a switch.
  void leave_for(Fiber& next);
  static void arrive();

  void (*body_)() = nullptr;  // until it starts
  jmp_buf registers_;
  const void* stack_ = nullptr;
  size_t stack_bytes_ = 0;
  void* fake_stack_ = nullptr;  // NOLINT(clang-diagnostic-unused-private-field)
};

}  // namespace ingot::emulator
