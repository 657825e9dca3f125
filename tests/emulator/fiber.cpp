#undef _FORTIFY_SOURCE  // its longjmp refuses to change stacks

#include "tests/emulator/fiber.h"

#include <sys/mman.h>
#include <ucontext.h>

#include <utility>

#include "tests/emulator/fault.h"

namespace ingot::emulator {

void Fiber::switch_to(Fiber& next) {
  if (_setjmp(registers_) != 0) return;
  if (next.body_) next.start();
  _longjmp(next.registers_, 1);
}

void Fiber::start() {
  constexpr size_t stack_bytes = 1 << 20;  // twice the local memory that CUDA allows a thread
  // Stacks whose tops were aligned alike would all fall into the same few cache sets.
  static size_t stagger = 0;
  stagger = (stagger + 17 * 64) % (1 << 16);

  void* stack = mmap(nullptr, stack_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
  if (stack == MAP_FAILED) fault("no memory left for a thread's stack");
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {.ss_sp = stack, .ss_size = stack_bytes - stagger};
  context.uc_link = nullptr;
  makecontext(&context, std::exchange(body_, nullptr), 0);
  setcontext(&context);
  fault("could not start a thread");
}

}  // namespace ingot::emulator
