#undef _FORTIFY_SOURCE  // its longjmp refuses to change stacks

#include "tests/emulator/fiber.h"

#include <sys/mman.h>
#include <ucontext.h>
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/common_interface_defs.h>
#endif

#include <utility>

#include "tests/emulator/fault.h"

namespace ingot::emulator {

namespace {

Fiber *leaving, *arriving;  // one fiber runs at a time, under the device's mutex

}  // namespace

void Fiber::switch_to(Fiber& next) {
  if (_setjmp(registers_) != 0) return arrive();
  if (next.body_) next.start(*this);
  leave_for(next);
  _longjmp(next.registers_, 1);
}

void Fiber::leave_for(Fiber& next) {
  leaving = this;
  arriving = &next;
#ifdef __SANITIZE_ADDRESS__
  __sanitizer_start_switch_fiber(&fake_stack_, next.stack_, next.stack_bytes_);
#endif
}

void Fiber::arrive() {
#ifdef __SANITIZE_ADDRESS__
  __sanitizer_finish_switch_fiber(arriving->fake_stack_, &leaving->stack_, &leaving->stack_bytes_);
#endif
}

// Its frame is abandoned, and must leave no poison on the stack.
[[gnu::no_sanitize_address]] void Fiber::start(Fiber& from) {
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
  const auto begin = [] {
    arrive();
    std::exchange(arriving->body_, nullptr)();
  };
  makecontext(&context, begin, 0);
  stack_ = stack;
  stack_bytes_ = stack_bytes;
  from.leave_for(*this);
  setcontext(&context);
  fault("could not start a thread");
}

}  // namespace ingot::emulator
