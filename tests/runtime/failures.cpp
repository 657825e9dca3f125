// Failures that depend on values.
#include <algorithm>
#include <catch2/generators/catch_generators.hpp>
#include <ingot/ingot.hpp>

#include "tests/runtime/application.h"

namespace ingot::testing {
namespace {

constexpr const char* source = R"(
extern "C" __global__ void __launch_bounds__(32) kernel(unsigned long long* record, unsigned long long failure) {
  if (record[1] == ~0ull) atomicMin(record, failure + threadIdx.x);
})";

// f(on_device, on_host, member) fails in those of its two assertions, or in none for -1, from that member on.
class Asserter {
 public:
  explicit Asserter(DLDeviceType device, std::string name = "f.ingot")
      : module(device, {scalar("on_device"), scalar("on_host"), scalar("member")}), file_(std::move(name)) {
    if (device == kDLCUDA) {
      static const std::string cubin = compile(source, gpu().architecture);
      module.set_kernel("kernel");
      module.add_image(gpu().architecture, false, cubin);
    }
    module.run = [this](const Call& call) { return run(call); };
  }

  ingot_status call(Context& context, int64_t on_device, int64_t on_host = -1, int64_t member = 0) {
    return context.call(module, {integer(on_device), integer(on_host), integer(member)});
  }

  Module module;
  int64_t runs = 0, ticket = -1;

 private:
  static ingot_argument scalar(const char* name) { return argument(name, i64, 0, INGOT_ARGUMENT_SCALAR); }

  ingot_status run(const Call& call) {
    ++runs;
    const ingot_check singular{sizeof singular, INGOT_SINGULAR, "A is singular", file_.c_str(), 3, 5},
        assertion{sizeof assertion, INGOT_ASSERTION_FAILED | INGOT_UNBATCHED, "x is {{small}", file_.c_str(), 7, 1};
    const ingot_check* checks[] = {&singular, &assertion};
    int64_t answer[3];
    if (const ingot_status status = call.runtime.watch(call.context, checks, 2, answer)) return status;
    ticket = answer[2];

    const auto fail = [&](int64_t record, int64_t which, bool is_on_gpu) {
      if (which < 0) return INGOT_OK;
      const int64_t words[] = {record, ((ticket + which) << INGOT_TICKET_SHIFT) + call.frame[2]};
      if (is_on_gpu) return call.runtime.launch(call.context, 0, 1, 32, 0, words, 2);
      const ingot_task task = [](const int64_t* given, int64_t, int64_t) {
        auto* both = reinterpret_cast<uint64_t*>(given[0]);
        if (both[1] == ~uint64_t{0}) both[0] = std::min<uint64_t>(both[0], given[1]);
      };
      return call.runtime.run_tasks(call.context, task, 1, words);
    };
    const ingot_status status = fail(answer[0], call.frame[0], module.descriptor.device_type == kDLCUDA);
    return status ? status : fail(answer[1], call.frame[1], false);
  }

  std::string file_;
};

// What a synchronisation reports, which the next must not.
std::string report(Context& context) {
  if (ingot_context_sync(context) == INGOT_OK) return "";
  const Error error(*ingot_context_error(context));
  context.require_ok(ingot_context_sync(context));
  return runtime::concat(error.file(), ":", error.line(), ":", error.column(), ": ", error.what(), "; status ",
                         static_cast<int>(error.status()), ", member ", error.batch_index());
}

std::string singular(int64_t member, const std::string& file = "f.ingot") {
  return runtime::concat(file, ":3:5: A is singular (batch index ", member, "); status 9, member ", member);
}

const std::string unbatched = "f.ingot:7:1: x is {small}; status 13, member -1";

TEST_CASE("a synchronisation reports the first failure, wherever it was", "[failures]") {
  const DLDeviceType device = GENERATE(kDLCPU, kDLCUDA);
  Context context(device);
  Asserter f(device);
  const auto after = [&](const std::vector<Words>& calls) {
    for (const Words& call : calls) context.require_ok(f.call(context, call[0], call[1], call[2]));
    return report(context);
  };
  CHECK(after({{-1, -1, 0}}).empty());
  CHECK(after({{0, -1, int64_t{1} << 40}}) == singular(int64_t{1} << 40));
  CHECK(after({{-1, 0, 4}}) == singular(4));
  CHECK(after({{0, 1, 4}}) == singular(4));
  CHECK(after({{1, 0, 4}}) == singular(4));
  CHECK(after({{0, -1, 9}, {0, -1, 2}}) == singular(9));
  CHECK(after({{1, -1, 0}, {0, 0, 0}}) == unbatched);
  CHECK(after({{-1, 1, 0}, {0, 0, 0}}) == unbatched);

  CHECK(context.call(f.module) == INGOT_INVALID_ARGUMENT);
  CHECK(ingot_context_error(context)->batch_index == -1);
}

TEST_CASE("a failure outlasts its module, the caches and any number of other modules", "[failures]") {
  const DLDeviceType device = GENERATE(kDLCPU, kDLCUDA);
  Context context(device);
  Asserter repeated(device);
  context.require_ok(Asserter(device, "gone.ingot").call(context, 0, -1, 3));
  context.require_ok(ingot_context_release_caches(context));

  int64_t largest_ticket = 0;
  for (int i = 0; i < 2500; ++i) {
    Asserter other(device, std::to_string(i));
    other.module.descriptor.fingerprint = repeated.module.descriptor.fingerprint;  // to load no more kernels
    context.require_ok(other.call(context, -1));
    context.require_ok(repeated.call(context, 0, -1, 8));
    largest_ticket = std::max(largest_ticket, other.ticket);
  }
  CHECK(largest_ticket < 2500);
  CHECK(report(context) == singular(3, "gone.ingot"));
  context.require_ok(repeated.call(context, 0, -1, 8));
  CHECK(report(context) == singular(8));
}

TEST_CASE("a replayed call fails as the first did, and waits for nothing", "[failures][cuda]") {
  Context context(kDLCUDA);
  Asserter f(kDLCUDA);
  for (int round = 0; round < 5; ++round) {
    const DriverCalls waits("cuStreamSynchronize");
    context.require_ok(f.call(context, 1));
    context.require_ok(f.call(context, 0));
    CHECK(waits.number(round == 0));
    CHECK(report(context) == unbatched);
  }
  CHECK(f.runs < 7);
}

TEST_CASE("a context that has watched nothing reads nothing", "[failures][cuda]") {
  Context context(kDLCUDA);
  context.require_ok(make_chain(kDLCUDA)->call(context, make_arguments(context, 5)));
  const DriverCalls reads("cuMemcpyDtoHAsync");
  CHECK(report(context).empty());
  CHECK(reads.number(0));
}

TEST_CASE("the caller's graph can fail at any time", "[failures][capture][cuda]") {
  const CurrentGpu current;
  const Stream stream;
  Allocator allocator(kDLCUDA);
  Context context(kDLCUDA, 0, stream, allocator);
  Asserter f(kDLCUDA);
  const ingot_value parameters[] = {integer(0), integer(-1), integer(6)};
  context.require_ok(ingot_prepare(context, f.module.entry(), parameters, 3));
  const Graph graph(stream, [&] { context.require_ok(f.call(context, 0, -1, 6)); });
  CHECK(report(context).empty());
  for (int round = 0; round < 2; ++round) {
    graph.replay();
    CHECK(report(context) == singular(6));
    context.require_ok(ingot_context_release_caches(context));
    for (int i = 0; i < 1100; ++i) {
      Asserter other(kDLCUDA, std::to_string(i));
      other.module.descriptor.fingerprint = f.module.descriptor.fingerprint;
      context.require_ok(other.call(context, -1));
    }
  }
}

TEST_CASE("a profile reports a failure", "[failures]") {
  const DLDeviceType device = GENERATE(kDLCPU, kDLCUDA);
  Context context(device);
  Asserter f(device);
  const ingot_value parameters[] = {integer(0), integer(-1), integer(6)};
  ingot_step_profile step;
  CHECK(ingot_profile_call(context, f.module.entry(), parameters, 3, 2, &step) == INGOT_SINGULAR);
  CHECK(ingot_context_error(context)->batch_index == 6);
  CHECK(report(context).empty());
}

}  // namespace
}  // namespace ingot::testing
