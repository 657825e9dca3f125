// What an application around the runtime has: streams, captures and an allocator of its own.
#pragma once

#include <map>

#include "runtime/cuda/primary_context.h"
#include "tests/emulator/ledger.h"
#include "tests/runtime/chain.h"
#include "tests/runtime/support.h"

namespace ingot::testing {

using runtime::driver;

// Makes GPU 0 current. Skips the test if there is none.
class CurrentGpu {
 public:
  CurrentGpu();

 private:
  runtime::PrimaryContext context_;
  runtime::PrimaryContext::Current current_{context_};
};

class Stream {
 public:
  explicit Stream(unsigned flags = CU_STREAM_NON_BLOCKING);
  Stream(const Stream&) = delete;
  ~Stream();
  operator CUstream() const { return handle_; }

 private:
  CUstream handle_ = nullptr;
};

// What `body` queues, captured in the mode that forbids most. The capture must stay valid.
class Graph {
 public:
  Graph(CUstream stream, const std::function<void()>& body);
  Graph(const Graph&) = delete;
  ~Graph();

  CUresult launch() const { return driver().cuGraphLaunch(executable_, stream_); }
  // Runs it, and waits.
  void replay() const;

 private:
  CUstream stream_;
  CUgraphExec executable_ = nullptr;
};

// Counts what it hands out. For a GPU, that must be current.
class Allocator {
 public:
  explicit Allocator(DLDeviceType device) : device_(device) {}
  Allocator(const Allocator&) = delete;
  operator ingot_allocator();

  size_t bytes_in_use() const;

  int64_t requests = 0;
  int64_t failing_request = -1;

 private:
  void* allocate(size_t bytes);
  void free(void* memory, size_t bytes, void* stream);

  DLDeviceType device_;
  std::map<void*, size_t> blocks_;
};

std::unique_ptr<Chain> make_chain(DLDeviceType device);

// Arguments with x[i] = i and y all zeros, which last as long as the context.
Chain::Arguments make_arguments(Context& context, int64_t n, int64_t length = 3, Chain::Ending ending = Chain::Nothing);
// Whether y is as a call leaves it. Afterwards it is all zeros again.
bool take_result(Context& context, const Chain::Arguments& arguments);

// The functions of tests/emulator/ledger.h. All are null on a real GPU.
struct Emulator {
  decltype(&ingot_emulator_calls) calls;
  decltype(&ingot_emulator_refuse) refuse;
  decltype(&ingot_emulator_refuse_after) refuse_after;
  decltype(&ingot_emulator_last_refused) last_refused;
  decltype(&ingot_emulator_objects) objects;
};

const Emulator& emulator();

// Counts the calls of a driver or library function from now on. Only the emulator can, so on a real GPU any count will
// do.
class DriverCalls {
 public:
  explicit DriverCalls(const char* function);
  bool number(long expected) const;

 private:
  const char* function_;
  long before_;
};

// Makes a driver function fail for a while. Skips the test on a real GPU.
class Refusal {
 public:
  Refusal(const char* function, long count);
  Refusal(const Refusal&) = delete;
  ~Refusal();

 private:
  const char* function_;
};

}  // namespace ingot::testing
