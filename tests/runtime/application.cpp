#include "tests/runtime/application.h"

#include <dlfcn.h>

#include <numeric>
#include <utility>

namespace ingot::testing {
namespace {

long count_calls(const char* function) { return emulator().calls ? emulator().calls(function) : -1; }

int first_gpu() {
  gpu();
  return 0;
}

}  // namespace

CurrentGpu::CurrentGpu() : context_(first_gpu()) {}

Stream::Stream(unsigned flags) { REQUIRE(driver().cuStreamCreate(&handle_, flags) == CUDA_SUCCESS); }
Stream::~Stream() { driver().cuStreamDestroy(handle_); }

Graph::Graph(CUstream stream, const std::function<void()>& body) : stream_(stream) {
  CUgraph graph = nullptr;
  REQUIRE(driver().cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL) == CUDA_SUCCESS);
  try {
    body();
  } catch (...) {
    driver().cuStreamEndCapture(stream, &graph);
    throw;
  }
  REQUIRE(driver().cuStreamEndCapture(stream, &graph) == CUDA_SUCCESS);
  REQUIRE(driver().cuGraphInstantiateWithFlags(&executable_, graph, 0) == CUDA_SUCCESS);
  driver().cuGraphDestroy(graph);
}

Graph::~Graph() { driver().cuGraphExecDestroy(executable_); }

void Graph::replay() const {
  REQUIRE(launch() == CUDA_SUCCESS);
  REQUIRE(driver().cuStreamSynchronize(stream_) == CUDA_SUCCESS);
}

Allocator::operator ingot_allocator() {
  return {[](void* self, size_t bytes, void*) { return static_cast<Allocator*>(self)->allocate(bytes); },
          [](void* self, void* memory, size_t bytes, void* stream) {
            static_cast<Allocator*>(self)->free(memory, bytes, stream);
          },
          this};
}

size_t Allocator::bytes_in_use() const {
  size_t total = 0;
  for (const auto& [memory, bytes] : blocks_) total += bytes;
  return total;
}

void* Allocator::allocate(size_t bytes) {
  if (requests++ == failing_request) return nullptr;
  const size_t padded = bytes + -bytes % INGOT_WORKSPACE_ALIGNMENT;
  CUdeviceptr on_gpu = 0;
  if (device_ == kDLCUDA) CHECK(driver().cuMemAlloc(&on_gpu, padded) == CUDA_SUCCESS);
  void* memory =
      device_ == kDLCUDA ? reinterpret_cast<void*>(on_gpu) : std::aligned_alloc(INGOT_WORKSPACE_ALIGNMENT, padded);
  blocks_[memory] = bytes;
  return memory;
}

void Allocator::free(void* memory, size_t bytes, void* stream) {
  CHECK(blocks_[memory] == bytes);
  blocks_.erase(memory);
  if (device_ == kDLCPU) return std::free(memory);
  CHECK(driver().cuStreamSynchronize(static_cast<CUstream>(stream)) == CUDA_SUCCESS);
  CHECK(driver().cuMemFree(address(memory)) == CUDA_SUCCESS);
}

std::unique_ptr<Chain> make_chain(DLDeviceType device) {
  if (device == kDLCPU) return std::make_unique<Chain>();
  static const std::string cubin = compile(Chain::cuda_source, gpu().architecture);
  return std::make_unique<Chain>(cubin, gpu().architecture);
}

Chain::Arguments make_arguments(Context& context, int64_t n, int64_t length, Chain::Ending ending) {
  std::vector<float> x(n);
  std::iota(x.begin(), x.end(), 0);
  return {
      .x = context.upload(x), .y = context.upload(std::vector<float>(n)), .n = n, .length = length, .ending = ending};
}

bool take_result(Context& context, const Chain::Arguments& arguments) {
  std::vector<float> y = context.download<float>(arguments.y, arguments.n);
  bool is_right = true;
  for (int64_t i = 0; i < arguments.n; ++i)
    is_right &= std::exchange(y[i], 0) == static_cast<float>(arguments.a * i + arguments.length);
  context.require_ok(ingot_upload(context, reinterpret_cast<void*>(arguments.y), y.data(), y.size() * sizeof(float)));
  return is_right;
}

const Emulator& emulator() {
  static const Emulator functions = [] {
    gpu();
    void* library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
#define INGOT_FIND_IN_EMULATOR(name) reinterpret_cast<decltype(Emulator::name)>(dlsym(library, "ingot_emulator_" #name))
    return Emulator{INGOT_FIND_IN_EMULATOR(calls), INGOT_FIND_IN_EMULATOR(refuse), INGOT_FIND_IN_EMULATOR(refuse_after),
                    INGOT_FIND_IN_EMULATOR(last_refused), INGOT_FIND_IN_EMULATOR(objects)};
  }();
  return functions;
}

DriverCalls::DriverCalls(const char* function) : function_(function), before_(count_calls(function)) {}

bool DriverCalls::number(long expected) const {
  const long count = count_calls(function_) - before_;
  UNSCOPED_INFO(function_ << " was called " << count << " times");
  return before_ < 0 || count == expected;
}

Refusal::Refusal(const char* function, long count) : function_(function) {
  if (!emulator().refuse) SKIP("this is a real GPU");
  emulator().refuse(function, count);
}

Refusal::~Refusal() { emulator().refuse(function_, 0); }

}  // namespace ingot::testing
