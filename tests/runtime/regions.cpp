// Loops and branches, on values and on trip counts that the host knows.
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <cmath>
#include <cstdlib>

#include "tests/runtime/application.h"

namespace ingot::testing {
namespace {

// A counter is its value, then its flag. This adds to the value or clears it, and fails on reaching `failing`.
constexpr const char* source = R"(
extern "C" __global__ void kernel(long long* counter, long long step, long long limit, long long* record,
                                  long long failing, long long failure) {
  if (blockIdx.x > 0) return;
  counter[0] = step == 0 ? 0 : counter[0] + step;
  counter[1] = counter[0] < limit;
  if (counter[0] == failing && record[1] == -1) record[0] = failure;
})";

void kernel_on_host(const int64_t* words, int64_t, int64_t) {
  auto *counter = reinterpret_cast<int64_t*>(words[0]), *record = reinterpret_cast<int64_t*>(words[3]);
  counter[0] = words[1] == 0 ? 0 : counter[0] + words[1];
  counter[1] = counter[0] < words[2];
  if (counter[0] == words[4] && record[1] == -1) record[0] = words[5];
}

constexpr int64_t never = -1;

// f(x: int) has `body` for its steps, which may be written as if none could fail.
class Program {
 public:
  explicit Program(DLDeviceType device, void* stream = nullptr)
      : context(device, 0, stream), module(device, {argument("x", i64, 0, INGOT_ARGUMENT_SCALAR)}) {
    if (device == kDLCUDA) {
      static const std::string cubin = compile(source, gpu().architecture);
      module.set_kernel("kernel");
      module.add_image(gpu().architecture, false, cubin);
    }
    module.run = [this](const Call& call) { return run(call); };
  }

  void call(int64_t x = 0) { context.require_ok(context.call(module, {integer(x)})); }
  void prepare() {
    const ingot_value x = integer(0);
    context.require_ok(ingot_prepare(context, module.entry(), &x, 1));
  }
  int64_t make_counter() { return context.upload(Words{0, 0}); }
  int64_t value(int64_t counter) { return context.download<int64_t>(counter, 1)[0]; }

  // The steps.
  int64_t x() const { return call_->frame[0]; }
  void start(int64_t counter, int64_t limit) { add(counter, 0, limit); }
  void add(int64_t counter, int64_t step = 1, int64_t limit = 0, int64_t failing = never, int64_t blocks = 1) {
    const int64_t words[] = {counter, step, limit, watched_[0], failing, watched_[2] << INGOT_TICKET_SHIFT};
    module.descriptor.device_type == kDLCUDA ? ask(&ingot_runtime::launch, 0, blocks, 1, 0, words, 6)
                                             : ask(&ingot_runtime::run_tasks, kernel_on_host, 1, words);
  }
  void add_on_host(Words& counter, int64_t failing = never) {
    const int64_t words[] = {address(counter.data()), 1, 0, watched_[1], failing, watched_[2] << INGOT_TICKET_SHIFT};
    ask(&ingot_runtime::run_tasks, kernel_on_host, 1, words);
  }
  void region(int64_t counter, int64_t flags, const std::function<void()>& steps) {
    for (int64_t trip = 0; ask(&ingot_runtime::next_trip, counter + 8, flags, &trip), trip != 0;) steps();
  }
  void loop(int64_t counter, int64_t trips, const std::function<void()>& steps = [] {}, int64_t flags = 0) {
    start(counter, trips);
    region(counter, flags, [&] {
      steps();
      add(counter, 1, trips);
    });
  }
  void branch(int64_t counter, bool is_taken, const std::function<void()>& steps) {
    start(counter, is_taken);
    region(counter, INGOT_REGION_ONCE, steps);
  }
  void ask(auto service, auto... arguments) {
    if (const ingot_status status = (call_->runtime.*service)(call_->context, arguments...)) throw status;
  }

  Context context;
  Module module;
  std::function<void()> body;
  int64_t runs = 0;
  const int64_t i = make_counter(), j = make_counter(), k = make_counter(), total = make_counter();

 private:
  ingot_status run(const Call& call) try {
    static constexpr ingot_check assertion{sizeof assertion, INGOT_ASSERTION_FAILED, "no", "f.ingot", 1, 1};
    const ingot_check* checks = &assertion;
    ++runs;
    call_ = &call;
    ask(&ingot_runtime::watch, &checks, 1, watched_);
    body();
    return INGOT_OK;
  } catch (ingot_status status) {
    return status;
  }

  const Call* call_ = nullptr;
  int64_t watched_[3] = {};
};

// Contexts that are made meanwhile use no conditional nodes.
struct HostDriven {
  explicit HostDriven(bool is_wanted = true) {
    if (is_wanted) setenv("INGOT_NO_CONDITIONAL_NODES", "1", 1);
  }
  ~HostDriven() { unsetenv("INGOT_NO_CONDITIONAL_NODES"); }
};

enum Way { Cpu, Gpu, GpuFromHost };

struct EveryWay : HostDriven, Program {
  explicit EveryWay(Way way = GENERATE(Cpu, Gpu, GpuFromHost))
      : HostDriven(way == GpuFromHost), Program(way == Cpu ? kDLCPU : kDLCUDA) {}
};

struct OnGpu : Program {
  OnGpu() : Program(kDLCUDA) {}
};

TEST_CASE_METHOD(EveryWay, "a loop runs while its flag is set", "[regions]") {
  const int64_t flags = GENERATE(0, INGOT_REGION_VARIES);
  body = [&] { loop(i, x(), [] {}, flags); };
  for (int64_t trips : {0, 1, 300, 0, 5, 5, 5}) {
    call(trips);
    CHECK(value(i) == trips);
  }
}

TEST_CASE_METHOD(EveryWay, "a branch runs at most once, and regions nest", "[regions]") {
  body = [&] {
    start(total, 0);
    loop(i, 3, [&] {
      branch(j, x() > 0, [&] { loop(k, x(), [&] { add(total); }); });
      branch(j, true, [] {});
      add(total, 100);
    });
  };
  for (int64_t trips : {4, 0, 4, 4}) {
    call(trips);
    CHECK(value(total) == 300 + 3 * trips);
  }
}

TEST_CASE_METHOD(EveryWay, "the host's steps in regions run only when the regions do", "[regions]") {
  const int64_t outer = GENERATE(0, 2), inner = GENERATE(0, 3);
  Words on_host{0, 0};
  int64_t read = -1;
  const int64_t host = address(&read);
  std::function<void()> step;
  int64_t steps_on_host = 0, steps_on_device = 0, last_read = -1;
  SECTION("a task") {
    step = [&] { add_on_host(on_host); };
    steps_on_host = outer * inner;
  }
  SECTION("a download") {
    step = [&] { ask(&ingot_runtime::download, 8, 0, &host, j); };
    if (outer > 0) last_read = inner - 1;
  }
  SECTION("a region that varies") {
    step = [&] { loop(k, 2, [&] { add(total); }, INGOT_REGION_VARIES); };
    steps_on_device = 2 * outer * inner;
  }
  body = [&] {
    loop(i, outer, [&] {
      add(total, 100);
      loop(j, inner, step);
      loop(k, 2, [&] { add(total, 1000); });
    });
    add(total, 10'000);
  };
  call();
  CHECK(Words{value(total), on_host[0], read} ==
        Words{10'000 + 2100 * outer + steps_on_device, steps_on_host, last_read});
}

TEST_CASE_METHOD(EveryWay, "a region may hold a routine that no graph can", "[regions]") {
  const int64_t trips = GENERATE(0, 1), sizes[] = {1, 1, 1};
  const Words addresses{context.upload(std::vector{-3.}), context.upload(std::vector{0.}), make_counter()};
  body = [&] { loop(i, trips, [&] { ask(&ingot_runtime::lapack, INGOT_GESVD, f64, 0, sizes, addresses.data()); }); };
  call();
  CHECK(value(i) == trips);
  CHECK(std::lround(context.download<double>(addresses[1], 1)[0]) == 3 * trips);
}

TEST_CASE_METHOD(EveryWay, "a failure ends the loops of its own call, and no branch", "[regions]") {
  const bool is_on_host = GENERATE(false, true);
  Words on_host;
  body = [&] {
    on_host = {0, 0};
    start(total, 0);
    loop(i, 9, [&] { is_on_host ? add_on_host(on_host, x()) : add(total, 1, 0, x()); });
    loop(j, 9);
    start(total, 0);
    branch(k, true, [&] { add(total); });
  };
  for (int round = 0; round < 3; ++round) {
    call(4);
    CHECK(Words{value(i), value(j), value(total)} == Words{4, 0, 1});
    call(never);
    CHECK(Words{value(i), value(j)} == Words{9, 9});
    CHECK(ingot_context_sync(context) == INGOT_ASSERTION_FAILED);
  }
}

TEST_CASE_METHOD(EveryWay, "a call that is abandoned inside regions leaves nothing to the next", "[regions]") {
  Words on_host{0, 0};
  const bool is_taken = GENERATE(false, true), has_host_step = GENERATE(false, true);
  body = [&] {
    add(total, 1, 0, 1);
    add_on_host(on_host);
    branch(i, true, [&] {
      branch(j, is_taken, [&] {
        if (has_host_step) add_on_host(on_host);
        throw INGOT_CHECK_FAILED;
      });
      throw INGOT_CHECK_FAILED;
    });
  };
  CHECK(context.call(module, {integer(0)}) == INGOT_CHECK_FAILED);
  body = [&] { loop(i, 5); };
  call();
  CHECK(value(i) == 5);
  CHECK(ingot_context_sync(context) == INGOT_ASSERTION_FAILED);
}

TEST_CASE_METHOD(EveryWay, "preparing asks for a region's steps once, and reads nothing", "[regions]") {
  const int64_t flags = GENERATE(0, INGOT_REGION_ONCE, INGOT_REGION_VARIES);
  int asked = 0;
  body = [&] { region(0, flags, [&] { loop(i, 5, [&] { ++asked; }); }); };
  prepare();
  CHECK(Words{asked, value(i)} == Words{1, 0});
}

TEST_CASE_METHOD(EveryWay, "a profile takes a region for one step", "[regions]") {
  body = [&] {
    ask(&ingot_runtime::begin_step, 0, 16);
    loop(i, 5, [&] { add(total); });
  };
  const ingot_value x = integer(0);
  ingot_step_profile step;
  context.require_ok(ingot_profile_call(context, module.entry(), &x, 1, 3, &step));
  CHECK(Words{value(total), step.bytes} == Words{20, 16});
  CHECK(step.seconds > 0);
}

TEST_CASE_METHOD(OnGpu, "a loop waits for nothing, and is replayed", "[regions][cuda]") {
  const int64_t counters[] = {i, j};
  body = [&] { loop(counters[x()], 3, [&] { loop(k, 2, [&] { add(total); }); }); };
  prepare();
  {
    const DriverCalls waits("cuStreamSynchronize"), reads("cuMemcpyDtoHAsync"), updates("cuGraphExecUpdate"),
        instantiations("cuGraphInstantiateWithFlags"), launches("cuGraphLaunch");
    for (int64_t which : {0, 0, 0, 1, 1, 1, 0, 1}) call(which);
    CHECK((waits.number(0) && reads.number(0) && updates.number(0) && instantiations.number(2) && launches.number(8)));
  }
  CHECK(Words{value(i), value(j), value(total), runs} == Words{3, 3, 48, 5});
  context.require_ok(ingot_context_release_caches(context));
  call();
  CHECK(value(total) == 54);
}

TEST_CASE_METHOD(OnGpu, "a loop may hold the libraries' routines", "[regions][cuda]") {
  const int64_t doubled = context.upload(std::vector{1., 0., 0., 1.}), copy = context.upload(std::vector(4, 0.)),
                two = context.upload(std::vector{2., 0., 0., 2.});
  const auto multiply = [&](int64_t left, int64_t product) {
    const auto matrix = [](int64_t at) { return tensor_words(at, {2, 2}, {2, 1}); };
    ask(&ingot_runtime::matmul, f64, 2, matrix(left).data(), matrix(two).data(), matrix(product).data(), 0, 1., 0.);
  };
  body = [&] {
    loop(i, 3, [&] {
      multiply(doubled, copy);
      multiply(copy, doubled);
    });
  };
  const DriverCalls reads("cuMemcpyDtoHAsync");
  call();
  CHECK(reads.number(0));
  CHECK(context.download<double>(doubled, 4) == std::vector{64., 0., 0., 64.});
}

TEST_CASE_METHOD(OnGpu, "loops run whatever part of a conditional node the driver refuses", "[regions][cuda]") {
  body = [&] { start(total, 0); };
  call();
  body = [&] { loop(i, 3, [&] { branch(j, true, [&] { loop(k, 2, [&] { add(total); }); }); }); };
  const Refusal refusal(
      GENERATE("cuLibraryLoadData", "cuKernelGetFunction", "cuStreamCreate", "cuStreamBeginCapture",
               "cuGraphConditionalHandleCreate", "cuGraphAddNode", "cuStreamUpdateCaptureDependencies",
               "cuStreamBeginCaptureToGraph", "cuGraphGetNodes", "cuGraphInstantiateWithFlags", "cuGraphLaunch"),
      1000);
  for (int round = 1; round <= 5; ++round) {
    call();
    CHECK(value(total) == 6 * round);
  }
}

TEST_CASE("the caller's graph can hold loops", "[regions][capture][cuda]") {
  const CurrentGpu current;
  const Stream stream;
  Program f(kDLCUDA, stream);
  f.body = [&] {
    f.loop(f.i, 3, [&] { f.loop(f.j, 2, [&] { f.add(f.total); }); });
    for (int trip = 0; trip < 1100; ++trip) f.add(f.k);
  };
  f.prepare();
  const Graph graph(stream, [&] { f.call(); });
  f.context.require_ok(ingot_context_release_caches(f.context));
  CHECK(f.value(f.total) == 0);
  graph.replay();
  graph.replay();
  CHECK(Words{f.value(f.total), f.value(f.k)} == Words{12, 2200});
}

TEST_CASE("the caller's graph cannot hold a loop that the host drives", "[regions][capture][cuda]") {
  const CurrentGpu current;
  const Stream stream;
  const bool varies = GENERATE(false, true);
  const HostDriven host_driven(!varies);
  Program f(kDLCUDA, stream);
  f.body = [&] {
    f.add(f.total);
    f.loop(f.i, 3, [] {}, varies ? INGOT_REGION_VARIES : 0);
  };
  f.prepare();
  const Graph graph(stream, [&] {
    CHECK_THAT(f.context.refusal(f.module, {integer(0)}), Catch::Matchers::EndsWith("the host must read"));
  });
  graph.replay();
  CHECK(f.value(f.total) == 0);
}

TEST_CASE_METHOD(OnGpu, "a long run of known trips goes in graphs of one shape", "[regions][cuda]") {
  const bool passes_counter = GENERATE(false, true);
  constexpr int64_t chunks = 10, trips = chunks * 1024 - 1;  // the call ends with a step of the runtime's
  body = [&] {
    for (int64_t trip = 0; trip < trips; ++trip) add(total, 1, passes_counter ? trip : 0);
  };
  prepare();
  const DriverCalls waits("cuStreamSynchronize"), instantiations("cuGraphInstantiateWithFlags"),
      launches("cuGraphLaunch");
  call();
  call();
  CHECK((waits.number(0) && instantiations.number(2) && launches.number(2 * chunks - 2)));
  CHECK(value(total) == 2 * trips);
}

TEST_CASE_METHOD(OnGpu, "trips that each have a shape of their own displace no other call's graph", "[regions][cuda]") {
  int64_t blocks = 0;
  body = [&] {
    if (x() == 0) return add(total);
    blocks = 0;
    loop(i, 150, [&] { add(j, 1, 0, never, ++blocks); }, INGOT_REGION_VARIES);
  };
  for (int64_t which : {0, 0, 1, 1, 1}) call(which);
  const int64_t runs_before = runs;
  call(0);
  CHECK(Words{runs, value(total), value(j)} == Words{runs_before, 3, 450});
}

}  // namespace
}  // namespace ingot::testing
