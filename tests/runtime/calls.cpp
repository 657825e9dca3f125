#include <algorithm>
#include <atomic>
#include <catch2/generators/catch_generators.hpp>
#include <chrono>
#include <numeric>
#include <thread>

#include "tests/runtime/heap.h"
#include "tests/runtime/support.h"

namespace ingot::testing {
namespace {

TEST_CASE("a failed check carries its place and its numbers", "[calls]") {
  Context context(kDLCPU);
  Module f(kDLCPU);
  f.plan = [](const Call& call) {
    const ingot_check check{sizeof check, INGOT_CHECK_FAILED, "{} is not in {{0, {}}", "f.ingot", 7, 3};
    return call.runtime.fail(call.context, &check, Words{-5, 9}.data());
  };
  CHECK(context.refusal(f, {}, INGOT_CHECK_FAILED) == "-5 is not in {0, 9}");
  const ingot_error& error = *ingot_context_error(context);
  CHECK((error.file == std::string("f.ingot") && error.line == 7 && error.column == 3));
  context.refusal(f, {integer(1)});
  CHECK(ingot_context_error(context)->file == nullptr);
}

TEST_CASE("a module for another target or a later runtime is refused", "[calls]") {
  Context context(kDLCPU);
  Module for_gpu(kDLCUDA), later(kDLCPU);
  later.descriptor.runtime_size += 8;
  CHECK(context.refusal(for_gpu, {}, INGOT_INCOMPATIBLE_MODULE) ==
        "module m was built for CUDA, but the context is for the CPU");
  CHECK(context.refusal(later, {}, INGOT_INCOMPATIBLE_MODULE).starts_with("module m was built by a later Ingot"));
}

TEST_CASE("misuse of the C interface is an error", "[calls]") {
  ingot_context* created = nullptr;
  const auto create = [&](ingot_context_options options) { return ingot_context_create(&options, &created); };
  constexpr size_t size = sizeof(ingot_context_options);
  CHECK(ingot_context_create(nullptr, &created) == INGOT_INVALID_ARGUMENT);
  CHECK(create({0, {kDLCPU, 0}}) == INGOT_INVALID_ARGUMENT);
  CHECK(create({size, {kDLMetal, 0}}) == INGOT_INVALID_ARGUMENT);
  CHECK(create({size, {kDLCPU, 0}, nullptr, -1}) == INGOT_INVALID_ARGUMENT);
  CHECK(create({size, {kDLCUDA, 1000}}) == INGOT_NO_DEVICE);
  CHECK(created == nullptr);
  CHECK(ingot_call(nullptr, nullptr, nullptr, 0) == INGOT_INVALID_ARGUMENT);
  CHECK(std::string(ingot_context_error(nullptr)->message) == "context must not be NULL");
  CHECK(ingot_call(Context(kDLCPU), nullptr, nullptr, 0) == INGOT_INVALID_ARGUMENT);
  ingot_context_destroy(nullptr);
}

TEST_CASE("libraries describe themselves", "[calls]") {
  std::vector<std::string> found;
  ingot_library_info info{sizeof info};
  for (int64_t i = 0; ingot_describe_library(i, &info) == INGOT_OK; ++i) {
    if (!info.found) continue;
    found.emplace_back(info.name);
    CHECK((std::isdigit(info.version[0]) && std::string(info.path).find(".so") != std::string::npos));
  }
  CHECK(std::ranges::count(found, "OpenBLAS") == 1);
  CHECK(std::ranges::count(found, "FFTW") == 1);
}

TEST_CASE("workspaces grow, and a repeated call allocates nothing", "[calls]") {
  const DLDeviceType device = GENERATE(kDLCPU, kDLCUDA);
  Context context(device);
  Module f(device, {argument("n", i64, 0, INGOT_ARGUMENT_SCALAR)});
  int64_t on_device = 0, on_host = 0;
  f.plan = [](const Call& call) {
    call.plan[INGOT_PLAN_DEVICE_BYTES] = call.plan[INGOT_PLAN_HOST_BYTES] = call.frame[0];
    return INGOT_OK;
  };
  f.run = [&](const Call& call) {
    on_device = call.device_workspace;
    on_host = call.host_workspace;
    const int64_t bytes[] = {on_host, call.frame[0], 1};
    return call.runtime.download(call.context, 1, 1, bytes, on_device);
  };
  for (int64_t size : {10, 100'000}) {
    const std::vector<ingot_value> values{integer(size)};
    context.require_ok(context.call(f, values));
    CHECK((on_device | on_host) % INGOT_WORKSPACE_ALIGNMENT == 0);
    const Words before{on_device, on_host, allocation_count};
    const ingot_status status = context.call(f, values);
    const int64_t count_after = allocation_count - 1;  // `before` made one
    context.require_ok(status);
    CHECK(Words{on_device, on_host, count_after} == before);
  }
  CHECK(context.refusal(f, {integer(int64_t{1} << 60)}, INGOT_OUT_OF_MEMORY).starts_with("could not allocate"));
  CHECK(context.call(f, {integer(10)}) == INGOT_OK);
}

TEST_CASE("constants are kept for each module, and counters start at zero", "[calls]") {
  const DLDeviceType device = GENERATE(kDLCPU, kDLCUDA);
  Context context(device);
  Module f(device), g(device);
  const auto constant = [&](Module& module, int64_t index, int64_t value) {
    int64_t where = 0;
    module.run = [&](const Call& call) { return call.runtime.constant(call.context, index, &value, 8, &where); };
    context.require_ok(context.call(module));
    return context.download<int64_t>(where, 1)[0];
  };
  CHECK(Words{constant(f, 0, 1), constant(f, 1, 2), constant(g, 0, 3), constant(f, 0, 4)} == Words{1, 2, 3, 1});

  int64_t counters = 0;
  context.run([&](const Call& call) { return call.runtime.counters(call.context, &counters); });
  CHECK(std::ranges::count(context.download<uint32_t>(counters, INGOT_COUNTER_COUNT), 0) == INGOT_COUNTER_COUNT);
}

TEST_CASE("transfers take any strides", "[calls]") {
  Context context(GENERATE(kDLCPU, kDLCUDA));
  const Words strides = GENERATE(Words{3, 1}, Words{7, 1}, Words{1, 2}, Words{-7, 2}, Words{5, -1});
  std::vector<int16_t> source(40), back(40), dense, expected_back(40);
  std::iota(source.begin(), source.end(), 1);
  for (int64_t i = 0; i < 6; ++i) {
    const int64_t at = 20 + i / 3 * strides[0] + i % 3 * strides[1];
    dense.push_back(expected_back[at] = source[at]);
  }
  const int64_t device = context.upload(std::vector<int16_t>(6));
  context.run([&](const Call& call) {
    return call.runtime.upload(call.context, 2, 2, tensor_words(address(&source[20]), {2, 3}, strides).data(), device);
  });
  CHECK(context.download<int16_t>(device, 6) == dense);
  context.run([&](const Call& call) {
    return call.runtime.download(call.context, 2, 2, tensor_words(address(&back[20]), {2, 3}, strides).data(), device);
  });
  CHECK(back == expected_back);
  context.run([&](const Call& call) {
    return call.runtime.upload(call.context, 2, 2, tensor_words(0, {0, 3}, strides).data(), 0);
  });
}

// Each task adds the number of tasks to its own word.
ingot_status run_counting_tasks(const Call& call, Words& counts) {
  const ingot_task task = [](const int64_t* arguments, int64_t index, int64_t count) {
    reinterpret_cast<int64_t*>(arguments[0])[index] += count;
  };
  return call.runtime.run_tasks(call.context, task, std::ssize(counts), Words{address(counts.data())}.data());
}

TEST_CASE("every task runs once", "[threads]") {
  Context context(kDLCPU, GENERATE(0, 1, 5));
  for (int64_t count = 0; count < 300; ++count) {
    Words counts(count);
    context.run([&](const Call& call) { return run_counting_tasks(call, counts); });
    REQUIRE(counts == Words(count, count));
  }
}

// Succeeds only if three tasks run at the same time.
ingot_status meet(const Call& call) {
  static std::atomic<int> arrived, met;
  arrived = met = 0;
  const ingot_task task = [](const int64_t*, int64_t, int64_t count) {
    ++arrived;
    for (int i = 0; i < 10'000 && arrived < count; ++i) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    met += arrived == count;
  };
  call.runtime.run_tasks(call.context, task, 3, nullptr);
  return met == 3 ? INGOT_OK : INGOT_INTERNAL_ERROR;
}

TEST_CASE("tasks run side by side, in a forked child too", "[threads]") {
  Context context(kDLCPU, 3);
  Module f(kDLCPU);
  f.run = meet;
  CHECK(context.call(f) == INGOT_OK);
  CHECK(in_child([&] { return context.call(f); }).status == 0);
}

TEST_CASE("a profile times each step that runs", "[profile]") {
  const DLDeviceType device = GENERATE(kDLCPU, kDLCUDA);
  Context context(device);
  Module f(device);
  f.step_count = 3;
  int calls = 0;
  f.run = [&](const Call& call) {
    ++calls;
    call.runtime.begin_step(call.context, 0, 100);
    ingot_context_sync(call.context);
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    return call.runtime.begin_step(call.context, 2, 300);
  };
  ingot_step_profile steps[3];
  context.require_ok(ingot_profile_call(context, f.entry(), nullptr, 0, 5, steps));
  CHECK(calls == 6);
  CHECK((steps[0].seconds > 0.004 && steps[1].seconds == 0 && steps[2].seconds < steps[0].seconds));
  CHECK(Words{steps[0].bytes, steps[1].bytes, steps[2].bytes} == Words{100, 0, 300});
  CHECK(ingot_profile_call(context, f.entry(), nullptr, 0, 0, steps) == INGOT_INVALID_ARGUMENT);

  double seconds = 0;
  context.require_ok(ingot_profile_copy(context, 1 << 20, 3, &seconds));
  CHECK(seconds > 0);
}

}  // namespace
}  // namespace ingot::testing
