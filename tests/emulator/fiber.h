// Stacks to switch between. swapcontext would make a system call each time, so it only starts them.
#pragma once

#include <setjmp.h>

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
  [[noreturn]] void start();

  void (*body_)() = nullptr;  // until it starts
  jmp_buf registers_;
};

}  // namespace ingot::emulator
