#include "tests/emulator/block.h"

#include <algorithm>
#include <bit>
#include <span>
#include <vector>

#include "tests/emulator/fault.h"
#include "tests/emulator/fiber.h"
#include "tests/emulator/memory.h"

namespace ingot::emulator {
namespace {

enum class State { Unstarted, Ready, AtShuffle, AtBarrier, Done };

struct Thread {
  State state = State::Unstarted;
  int line = 0;  // where it waits
  Fiber* fiber = nullptr;
  unsigned sources = 0;  // the lanes whose largest offer it receives
  unsigned long long offered = 0, received = 0;
};

class Scheduler {
 public:
  void run(const Kernel& kernel, void* const* arguments, Order order);

  // For the running thread.
  void wait(State state, int line);
  unsigned long long shuffle(unsigned long long bits, unsigned mask, unsigned source_lane, int line);
  unsigned reduce_max(unsigned value, unsigned mask, int line);
  [[noreturn]] void fail(const char* what, int line) const;
  [[noreturn]] void serve();

 private:
  void run_warp(unsigned warp);
  unsigned long long exchange(unsigned long long bits, unsigned sources, int line);
  unsigned long long largest_offer(unsigned sources) const;
  Thread& select(unsigned position);
  Fiber* take_fiber();
  bool all_wait_together(std::span<const Thread> group, State state) const;

  const Kernel* kernel_ = nullptr;
  void* const* arguments_ = nullptr;
  Order order_ = Order::Ascending;
  std::vector<Thread> threads_;
  std::span<Thread> warp_;
  unsigned position_ = 0;  // of the running thread, in the warp's order
  Thread* running_ = nullptr;
  Fiber home_;
  std::vector<Fiber*> idle_fibers_;
};

Scheduler& scheduler = *new Scheduler;

void Scheduler::run(const Kernel& kernel, void* const* arguments, Order order) {
  kernel_ = &kernel;
  arguments_ = arguments;
  order_ = order;
  threads_.assign(kernel.machine->threads.x, Thread{});
  const unsigned warps = (threads_.size() + warp_size - 1) / warp_size;
  while (true) {
    for (unsigned i = 0; i < warps; ++i) run_warp(nth(i, warps, order));
    if (!all_wait_together(threads_, State::AtBarrier)) return;
    for (Thread& thread : threads_) thread.state = State::Ready;
  }
}

void Scheduler::run_warp(unsigned warp) {
  warp_ =
      std::span(threads_).subspan(warp * warp_size, std::min<size_t>(warp_size, threads_.size() - warp * warp_size));
  while (true) {
    for (position_ = 0; position_ < warp_.size(); ++position_) {
      Thread& thread = select(position_);
      if (thread.state == State::Unstarted) thread.fiber = take_fiber();
      home_.switch_to(*thread.fiber);
    }
    if (!all_wait_together(warp_, State::AtShuffle)) return;
    for (Thread& thread : warp_) {
      thread.received = largest_offer(thread.sources);
      thread.state = State::Ready;
    }
  }
}

// The last warp may lack some lanes. Reading only those gives poison.
unsigned long long Scheduler::largest_offer(unsigned sources) const {
  sources &= ~0u >> (warp_size - warp_.size());
  unsigned long long largest = sources ? 0 : ~0ull;
  for (; sources; sources &= sources - 1) largest = std::max(largest, warp_[std::countr_zero(sources)].offered);
  return largest;
}

Thread& Scheduler::select(unsigned position) {
  running_ = &warp_[nth(position, warp_.size(), order_)];
  kernel_->machine->thread.x = running_ - threads_.data();
  return *running_;
}

Fiber* Scheduler::take_fiber() {
  if (idle_fibers_.empty()) return new Fiber([] { scheduler.serve(); });
  Fiber* fiber = idle_fibers_.back();
  idle_fibers_.pop_back();
  return fiber;
}

// A fiber whose thread has ended goes on to the next lane if that has yet to start. So a kernel that never waits runs
// as a plain loop.
void Scheduler::serve() {
  while (true) {
    Fiber* fiber = running_->fiber;
    kernel_->run_thread(arguments_);
    running_->state = State::Done;
    if (position_ + 1 < warp_.size() && select(position_ + 1).state == State::Unstarted) {
      ++position_;
      running_->fiber = fiber;
    } else {
      idle_fibers_.push_back(fiber);
      fiber->switch_to(home_);
    }
  }
}

// Whether the group waits in this state. If only some of it does, or in different places, a GPU could hang.
bool Scheduler::all_wait_together(std::span<const Thread> group, State state) const {
  const auto waiting = std::ranges::find(group, state, &Thread::state);
  if (waiting == group.end()) return false;
  for (const Thread& other : group)
    if (other.state != state || other.line != waiting->line)
      fault("deadlock in block %u: thread %td waits at the %s on line %d, but thread %td %s", kernel_->machine->block.x,
            &*waiting - threads_.data(), state == State::AtBarrier ? "barrier" : "shuffle", waiting->line,
            &other - threads_.data(), other.state == State::Done ? "has returned" : "waits elsewhere");
  return true;
}

void Scheduler::wait(State state, int line) {
  running_->state = state;
  running_->line = line;
  running_->fiber->switch_to(home_);
}

unsigned long long Scheduler::shuffle(unsigned long long bits, unsigned mask, unsigned source_lane, int line) {
  if (mask != 0xffffffff) fail("a shuffle that leaves out some lanes", line);
  return exchange(bits, 1u << source_lane, line);
}

// Groups of lanes may reduce side by side, but the whole warp must take part.
unsigned Scheduler::reduce_max(unsigned value, unsigned mask, int line) {
  if (!(mask >> kernel_->machine->thread.x % warp_size & 1)) fail("a reduction that leaves out its own lane", line);
  return exchange(value, mask, line);
}

unsigned long long Scheduler::exchange(unsigned long long bits, unsigned sources, int line) {
  running_->offered = bits;
  running_->sources = sources;
  wait(State::AtShuffle, line);
  return running_->received;
}

void Scheduler::fail(const char* what, int line) const {
  fault("%s on line %d, by thread %u of block %u", what, line, kernel_->machine->thread.x, kernel_->machine->block.x);
}

}  // namespace

void run_block(const Kernel& kernel, void* const* arguments, Order order) {
  Machine& machine = *kernel.machine;
  machine.barrier = [](int line) { scheduler.wait(State::AtBarrier, line); };
  machine.shuffle = [](auto... operands) { return scheduler.shuffle(operands...); };
  machine.reduce_max = [](auto... operands) { return scheduler.reduce_max(operands...); };
  machine.fault = [](const char* what, int line) { scheduler.fail(what, line); };
  std::fill(kernel.shared_begin, kernel.shared_end, static_cast<char>(poison));
  scheduler.run(kernel, arguments, order);
}

}  // namespace ingot::emulator
