// The caller's streams and captures.
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <optional>
#include <thread>

#include "tests/runtime/application.h"

namespace ingot::testing {
namespace {

using Catch::Matchers::ContainsSubstring;

struct Streams {
  void call(const Chain::Arguments& arguments) { context.require_ok(chain->call(context, arguments)); }
  void use(CUstream next) { context.require_ok(ingot_context_set_stream(context, next)); }

  const CurrentGpu current;
  const Stream stream, other;
  Context context{kDLCUDA, 0, stream};
  std::unique_ptr<Chain> chain = make_chain(kDLCUDA);
};

TEST_CASE_METHOD(Streams, "work on a new stream follows that on the old one", "[streams][cuda]") {
  const auto first = make_arguments(context, 50, 100, Chain::Product);
  auto second = make_arguments(context, 50, 100, Chain::Product);
  second.a = 5;
  for (int round = 0; round < 4; ++round) {
    {
      const Stream brief;
      use(brief);
      call(first);
    }
    use(round % 2 ? nullptr : CUstream(other));
    call(second);
    use(stream);
    CHECK((take_result(context, first) && take_result(context, second)));
  }
  const DriverCalls driver_entries("cuCtxGetCurrent");
  use(stream);
  CHECK(driver_entries.number(0));
}

TEST_CASE("a context can be destroyed after its stream", "[streams][cuda]") {
  const CurrentGpu current;
  Context owner(kDLCUDA);
  const auto arguments = make_arguments(owner, 50, 3, Chain::Product);
  {
    std::optional<Stream> stream(std::in_place);
    Context context(kDLCUDA, 0, *stream);
    context.require_ok(make_chain(kDLCUDA)->call(context, arguments));
    stream.reset();
  }
  CHECK(take_result(owner, arguments));
}

TEST_CASE_METHOD(Streams, "a call joins the caller's capture", "[capture][cuda]") {
  const auto arguments = make_arguments(context, 50, 3, Chain::Product);
  SECTION("once prepared") { context.require_ok(chain->prepare(context, arguments)); }
  SECTION("once it has a graph of its own") {
    for (int i = 0; i < 3; ++i) call(arguments);
    take_result(context, arguments);
  }
  const Graph graph(stream, [&] { call(arguments); });
  CHECK_FALSE(take_result(context, arguments));
  for (int i = 0; i < 2; ++i) {
    graph.replay();
    CHECK(take_result(context, arguments));
  }
}

TEST_CASE_METHOD(Streams, "kernels and the driver's memory are set up during a capture", "[capture][cuda]") {
  const auto small = make_arguments(context, 50), large = make_arguments(context, 500);
  const Graph graph(stream, [&] {
    call(small);
    call(large);
    context.require_ok(ingot_context_release_caches(context));
  });
  call(small);
  CHECK(take_result(context, small));
  graph.replay();
  CHECK((take_result(context, small) && take_result(context, large)));
}

TEST_CASE_METHOD(Streams, "the stream can change to, within and from a capture", "[capture][cuda]") {
  const auto before = make_arguments(context, 50), inside = make_arguments(context, 50),
             forked = make_arguments(context, 50);
  const Stream capturing(GENERATE(CU_STREAM_DEFAULT, CU_STREAM_NON_BLOCKING));
  use(nullptr);
  call(before);
  CUevent fork = nullptr;
  REQUIRE(driver().cuEventCreate(&fork, CU_EVENT_DISABLE_TIMING) == CUDA_SUCCESS);
  const Graph graph(capturing, [&] {
    REQUIRE(driver().cuEventRecord(fork, capturing) == CUDA_SUCCESS);
    REQUIRE(driver().cuStreamWaitEvent(other, fork, 0) == CUDA_SUCCESS);
    use(other);
    call(forked);
    const DriverCalls joins("cuStreamWaitEvent");
    use(capturing);
    CHECK(joins.number(1));
    call(inside);
    use(stream);
  });
  driver().cuEventDestroy(fork);
  graph.replay();
  CHECK((take_result(context, before) && take_result(context, inside) && take_result(context, forked)));
}

TEST_CASE_METHOD(Streams, "a capture on another stream is not disturbed", "[capture][cuda]") {
  const auto arguments = make_arguments(context, 50);
  const Graph graph(other, [&] {
    for (int i = 0; i < 3; ++i) call(arguments);
    CHECK(take_result(context, arguments));
  });
}

TEST_CASE_METHOD(Streams, "what cannot be captured is refused, and the capture stays valid", "[capture][cuda]") {
  const auto good = make_arguments(context, 50);
  const auto [ending, advice] =
      GENERATE(std::pair(Chain::Product, "prepare the entry"), std::pair(Chain::HostStep, "steps on the host"),
               std::pair(Chain::Download, "copies to and from"));
  const auto bad = make_arguments(context, 50, 3, ending);
  const Graph graph(stream, [&] {
    CHECK(chain->call(context, bad) == INGOT_INVALID_ARGUMENT);
    CHECK_THAT(ingot_context_error(context)->message, ContainsSubstring(advice));
    CHECK(ingot_context_sync(context) == INGOT_INVALID_ARGUMENT);
    call(good);
  });
  graph.replay();
  CHECK(take_result(context, good));
  CHECK(context.download<float>(bad.y, 50) == std::vector<float>(50));
}

TEST_CASE_METHOD(Streams, "the default stream is refused while a blocking one is captured", "[capture][cuda]") {
  const auto arguments = make_arguments(context, 50);
  const Stream blocking(CU_STREAM_DEFAULT);
  use(nullptr);
  for (int i = 0; i < 3; ++i) call(arguments);
  const Graph graph(blocking, [&] { CHECK(chain->call(context, arguments) == INGOT_INVALID_ARGUMENT); });
  CHECK_THAT(ingot_context_error(context)->message, ContainsSubstring("default stream"));
}

TEST_CASE_METHOD(Streams, "a captured graph outlives its context", "[capture][cuda]") {
  const auto arguments = make_arguments(context, 50, 3, Chain::Product);
  std::optional<Context> brief(std::in_place, kDLCUDA, 0, stream);
  brief->require_ok(chain->prepare(*brief, arguments));
  const bool is_destroyed_during_capture = GENERATE(false, true);
  std::optional<Graph> graph(std::in_place, stream, [&] {
    brief->require_ok(chain->call(*brief, arguments));
    if (is_destroyed_during_capture) brief.reset();
  });
  brief.reset();
  context.require_ok(ingot_context_release_caches(context));
  graph->replay();
  CHECK(take_result(context, arguments));

  const DriverCalls frees("cuMemFree"), unloads("cuLibraryUnload");
  graph.reset();
  context.require_ok(ingot_context_release_caches(context));
  CHECK((frees.number(4) && unloads.number(1)));
}

TEST_CASE_METHOD(Streams, "the caller's memory stays with a captured graph until that is gone", "[capture][cuda]") {
  const auto small = make_arguments(context, 50, 3, Chain::Product), large = make_arguments(context, 500);
  Allocator allocator(kDLCUDA);
  Context borrower(kDLCUDA, 0, stream, allocator);
  borrower.require_ok(chain->prepare(borrower, small));
  const size_t prepared_bytes = allocator.bytes_in_use();
  std::optional<Graph> graph(std::in_place, stream, [&] {
    CHECK(chain->call(borrower, large) == INGOT_INVALID_ARGUMENT);
    CHECK_THAT(ingot_context_error(borrower)->message, ContainsSubstring("prepare the entry"));
    borrower.require_ok(chain->call(borrower, small));
  });
  borrower.require_ok(chain->call(borrower, large));
  borrower.require_ok(ingot_context_release_caches(borrower));
  CHECK(allocator.bytes_in_use() == prepared_bytes);
  graph->replay();
  CHECK(take_result(context, small));

  graph.reset();
  for (int i = 0; i < 5000 && allocator.bytes_in_use() > 0; ++i) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));  // the driver tells of it in its own time
    borrower.require_ok(ingot_context_release_caches(borrower));
  }
  CHECK(allocator.bytes_in_use() == 0);
}

}  // namespace
}  // namespace ingot::testing
