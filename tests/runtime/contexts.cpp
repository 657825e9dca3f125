// What a context holds, and where it gets it.
#include <dlfcn.h>
#include <malloc.h>

#include <catch2/generators/catch_generators.hpp>
#include <optional>

#include "tests/runtime/application.h"

namespace ingot::testing {
namespace {

bool is_loaded(const char* library) { return dlopen(library, RTLD_LAZY | RTLD_NOLOAD); }

struct Borrower {
  explicit Borrower(DLDeviceType device)
      : current(device == kDLCUDA ? std::make_unique<CurrentGpu>() : nullptr),
        owner(device),
        allocator(device),
        context(std::in_place, device, 1, nullptr, allocator),
        chain(make_chain(device)) {}

  std::unique_ptr<CurrentGpu> current;
  Context owner;  // of the arguments
  Allocator allocator;
  std::optional<Context> context;
  std::unique_ptr<Chain> chain;
};

TEST_CASE("a context begins with the table, through which a module can be called", "[contexts]") {
  Context context(kDLCPU);
  const Chain chain;
  const ingot_runtime& table = **reinterpret_cast<const ingot_runtime* const*>(static_cast<ingot_context*>(context));
  const ingot_entry* entry = ingot_find_entry(&chain.module, "f");
  REQUIRE(entry == &chain.entry);
  CHECK(ingot_find_entry(&chain.module, "g") == nullptr);

  float in[] = {1, 2}, out[] = {0, 0};
  const View x(f32, in, {2}), y(f32, out, {2});
  const ingot_value values[] = {x, real(10), integer(2), integer(Chain::Nothing), y};
  size_t bytes = 0;
  int64_t size = 0;
  context.require_ok(table.workspace_size(context, entry, values, 4, &bytes));
  context.require_ok(table.result_shapes(context, entry, values, 4, &size));
  context.require_ok(table.prepare(context, entry, values, 4));
  CHECK((bytes == 8 && size == 2 && out[1] == 0));
  context.require_ok(table.call(context, entry, values, 5));
  CHECK(out[1] == 22);
}

TEST_CASE("an option that the runtime does not know must be zero", "[contexts]") {
  struct {
    ingot_context_options known;
    unsigned char later[8];
  } options{{sizeof options, {kDLCPU, 0}}, {}};
  ingot_context* context = nullptr;
  REQUIRE(ingot_context_create(&options.known, &context) == INGOT_OK);
  ingot_context_destroy(context);
  options.later[7] = 1;
  CHECK(ingot_context_create(&options.known, &context) == INGOT_INVALID_ARGUMENT);
  CHECK(context == nullptr);
}

TEST_CASE("structs may be older or newer than the runtime's", "[contexts]") {
  Allocator unseen(kDLCPU);
  const ingot_context_options options{offsetof(ingot_context_options, allocator), {kDLCPU, 0}, nullptr, 1, unseen};
  ingot_context* older = nullptr;
  REQUIRE(ingot_context_create(&options, &older) == INGOT_OK);
  Context owner(kDLCPU);
  Chain chain;
  const auto arguments = make_arguments(owner, 5);
  const auto call_with = [&](int64_t module_size, int64_t entry_size) {
    chain.module.struct_size = module_size;
    chain.entry.struct_size = entry_size;
    return chain.call(older, arguments);
  };
  CHECK(call_with(offsetof(ingot_module, find_kernel), offsetof(ingot_entry, parameter_nesting)) == INGOT_OK);
  CHECK(call_with(sizeof(ingot_module) + 8, sizeof(ingot_entry) + 8) == INGOT_OK);
  CHECK(call_with(sizeof(ingot_module), offsetof(ingot_entry, run)) == INGOT_INCOMPATIBLE_MODULE);
  CHECK(unseen.requests == 0);
  ingot_context_destroy(older);
}

TEST_CASE("once prepared, a call sets nothing up", "[contexts]") {
  const DLDeviceType device = GENERATE(kDLCPU, kDLCUDA);
  Borrower b(device);
  const auto arguments = make_arguments(b.owner, 50, 3, GENERATE(Chain::Product, Chain::Download));
  b.context->require_ok(b.chain->prepare(*b.context, {.n = 50, .ending = arguments.ending}));
  const int64_t requests = b.allocator.requests;
  const auto loads = device == kDLCUDA ? std::make_optional<DriverCalls>("cuKernelGetFunction") : std::nullopt;
  b.context->require_ok(b.chain->call(*b.context, arguments));
  CHECK(take_result(b.owner, arguments));
  CHECK(b.allocator.requests == requests);
  CHECK((!loads || loads->number(0)));
}

TEST_CASE("a context stays usable whichever allocation fails", "[contexts]") {
  const DLDeviceType device = GENERATE(kDLCPU, kDLCUDA);
  const bool is_preparing = GENERATE(false, true);
  for (int64_t failing = 0;; ++failing) {
    Borrower b(device);
    const auto arguments = make_arguments(b.owner, 50, 3, Chain::Product);
    b.allocator.failing_request = failing;
    const ingot_status status =
        is_preparing ? b.chain->prepare(*b.context, arguments) : b.chain->call(*b.context, arguments);
    if (status == INGOT_OK) {
      CHECK(failing == (device == kDLCPU ? 3 : 4));  // the workspace, the constant, the counters and cuBLAS's workspace
      break;
    }
    REQUIRE(status == INGOT_OUT_OF_MEMORY);
    CHECK(std::string(ingot_context_error(*b.context)->message).starts_with("the context's allocator could not give"));
    b.context->require_ok(b.chain->call(*b.context, arguments));
    b.context.reset();
    CHECK(take_result(b.owner, arguments));
    CHECK(b.allocator.bytes_in_use() == 0);
  }
}

TEST_CASE("memory stays bounded over many calls, shapes and modules", "[contexts]") {
  const DLDeviceType device = GENERATE(kDLCPU, kDLCUDA);
  Borrower b(device);
  const auto arguments = make_arguments(b.owner, 1000, 2);
  int64_t failures = 0;
  const auto call = [&](int64_t n, int64_t length, double a) {
    failures += b.chain->call(*b.context, {arguments.x, arguments.y, n, a, length}) != INGOT_OK;
  };
  const auto heap_bytes = [] { return static_cast<int64_t>(mallinfo2().uordblks); };

  call(1000, 2, 2);
  const int64_t requests = b.allocator.requests, heap_at_first = heap_bytes();
  for (int i = 0; i < 1500; ++i)
    for (int repeat = 0; repeat < 2; ++repeat) call(1, 2, i);
  if (device == kDLCPU || is_emulated()) CHECK(heap_bytes() - heap_at_first < 100'000);
  if (device == kDLCUDA) {
    // Each pair of a grid and a length is a new shape. Once the cache is full, each new graph displaces one.
    const auto call_shapes = [&](int64_t first, int64_t last) {
      for (int64_t i = 2 * first; i < 2 * last; ++i) call(1 + i / 2 % 15 * 32, 3 + i / 2 / 15, 2);
    };
    call_shapes(0, 130);
    const DriverCalls made("cuGraphInstantiateWithFlags"), destroyed("cuGraphExecDestroy");
    call_shapes(130, 150);
    CHECK((made.number(20) && destroyed.number(20)));
  }
  for (int64_t n = 1; n <= 1000; n += 37) call(n, 2, 2);
  CHECK(b.allocator.requests == requests);

  const auto bytes_after_modules = [&] {
    for (int i = 0; i < 70; ++i)
      failures += make_chain(device)->call(*b.context, {arguments.x, arguments.y, 1}) != INGOT_OK;
    return b.allocator.bytes_in_use();
  };
  const size_t bytes = bytes_after_modules();
  CHECK(bytes_after_modules() == bytes);
  b.context->require_ok(ingot_context_release_caches(*b.context));
  CHECK(b.allocator.bytes_in_use() == 0);
  CHECK(failures == 0);
}

TEST_CASE("an application's memory comes from its allocator too", "[contexts]") {
  Borrower b(GENERATE(kDLCPU, kDLCUDA));
  void* memory = nullptr;
  b.context->require_ok(ingot_allocate(*b.context, 100, &memory));
  b.context->require_ok(ingot_context_release_caches(*b.context));
  CHECK(b.allocator.bytes_in_use() == 100);
  CHECK(ingot_free(b.owner, memory) == INGOT_INVALID_ARGUMENT);
  b.context->require_ok(ingot_free(*b.context, memory));
  CHECK(b.allocator.bytes_in_use() == 0);
}

TEST_CASE("managed memory suits any GPU, and pinned memory the host", "[arguments][cuda]") {
  Context context(kDLCUDA);
  Module on_device(kDLCUDA, {argument("x", f32, 1)}), on_host(kDLCUDA, {argument("x", f32, 1, INGOT_ARGUMENT_HOST)});
  float unread[1];
  View x(f32, unread, {1});
  x.tensor.device = {kDLCUDA, 1};
  CHECK(context.refusal(on_device, {x}) == "f: x must be on GPU 0, but is on GPU 1");
  x.tensor.device = {kDLCUDAManaged, 1};
  CHECK(context.call(on_device, {x}) == INGOT_OK);
  x.tensor.device = {kDLCUDAHost, 0};
  CHECK(context.call(on_host, {x}) == INGOT_OK);
  CHECK(context.refusal(on_device, {x}) == "f: x must be on GPU 0, but is on the host");
}

TEST_CASE("a library is loaded by the first call that needs it", "[.][alone]") {
  const DLDeviceType device = std::getenv("INGOT_ON_GPU") ? kDLCUDA : kDLCPU;
  const char* library = device == kDLCUDA ? "libcublas.so.13" : "libopenblas.so.0";
  if (is_loaded(library)) SKIP("it needs a process of its own");
  Context context(device);
  const auto chain = make_chain(device);
  auto arguments = make_arguments(context, 50);
  context.require_ok(chain->prepare(context, arguments));
  for (int i = 0; i < 3; ++i) context.require_ok(chain->call(context, arguments));
  CHECK_FALSE(is_loaded(library));
  CHECK(is_loaded("libcuda.so.1") == (device == kDLCUDA));
  arguments.ending = Chain::Product;
  context.require_ok(chain->prepare(context, arguments));
  CHECK(is_loaded(library));
}

TEST_CASE("a module that calls no library loads none", "[contexts]") {
  const bool is_on_gpu = GENERATE(false, true);
  if (is_on_gpu) gpu();
  const Outcome outcome = in_new_process("[alone]", is_on_gpu ? "INGOT_ON_GPU" : "INGOT_ON_CPU", "1");
  INFO(outcome.errors);
  CHECK(outcome.status == 0);
}

TEST_CASE("eight threads with a context each get right results", "[threads]") {
  const auto chain = make_chain(GENERATE(kDLCPU, kDLCUDA));
  const std::string complaints = call_from_eight_threads(*chain, GENERATE(Chain::Nothing, Chain::Product));
  INFO(complaints);
  CHECK(complaints.empty());
}

}  // namespace
}  // namespace ingot::testing
