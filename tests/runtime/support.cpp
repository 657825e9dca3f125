#include "tests/runtime/support.h"

#include <nvrtc.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/dynamic_library.h"

namespace ingot::testing {
namespace {

Module* current_module = nullptr;

struct Nvrtc {
  runtime::DynamicLibrary library{
      {.soname = "libnvrtc.so.13", .advice = "these tests need it", .folders = runtime::cuda_toolkit_folders()}};
  INGOT_BIND(nvrtcCreateProgram);
  INGOT_BIND(nvrtcCompileProgram);
  INGOT_BIND(nvrtcGetProgramLogSize);
  INGOT_BIND(nvrtcGetProgramLog);
  INGOT_BIND(nvrtcGetCUBINSize);
  INGOT_BIND(nvrtcGetCUBIN);
  INGOT_BIND(nvrtcGetPTXSize);
  INGOT_BIND(nvrtcGetPTX);
  INGOT_BIND(nvrtcDestroyProgram);
};

}  // namespace

Words tensor_words(int64_t address, const Words& sizes, const Words& strides) {
  Words words{address};
  for (const Words* part : {&sizes, &strides}) words.insert(words.end(), part->begin(), part->end());
  return words;
}

View::View(int64_t dtype, void* data, Words given_sizes, Words given_strides)
    : sizes(std::move(given_sizes)),
      strides(std::move(given_strides)),
      tensor{.data = data,
             .device = {kDLCPU, 0},
             .ndim = static_cast<int>(sizes.size()),
             .dtype = {static_cast<uint8_t>(dtype / 256), static_cast<uint8_t>(dtype % 256), 1},
             .shape = sizes.data(),
             .strides = strides.empty() ? nullptr : strides.data()} {}

Module::Module(DLDeviceType device, const std::vector<ingot_argument>& parameters,
               const std::vector<ingot_argument>& results)
    : arguments_(parameters) {
  static int64_t modules_made = 0;
  arguments_.insert(arguments_.end(), results.begin(), results.end());
  for (const ingot_argument& each : arguments_) argument_list_.push_back(&each);
  descriptor = {sizeof(ingot_module), sizeof(ingot_runtime), "m", ++modules_made, device};
  entry_ = {.struct_size = sizeof(ingot_entry),
            .module = &descriptor,
            .name = "f",
            .parameter_count = std::ssize(parameters),
            .result_count = std::ssize(results),
            .arguments = argument_list_.data()};
  entry_.plan = [](const ingot_runtime* runtime, ingot_context* context, const int64_t* frame, int64_t* plan) {
    return current_module->plan({*runtime, context, frame, plan});
  };
  entry_.run = [](const ingot_runtime* runtime, ingot_context* context, const int64_t* frame, int64_t device,
                  int64_t host) { return current_module->run({*runtime, context, frame, nullptr, device, host}); };
}

void Module::add_image(int64_t architecture, bool is_ptx, std::string bytes) {
  Image& image = *images_.emplace_back(new Image{std::move(bytes)});
  image.descriptor = {sizeof(ingot_image), architecture, is_ptx, image.bytes.c_str(), std::ssize(image.bytes)};
  image_list_.push_back(&image.descriptor);
  descriptor.images = image_list_.data();
  descriptor.image_count = std::ssize(image_list_);
}

void Module::set_kernel(const char* name) {
  kernel_name_ = name;
  descriptor.kernel_names = &kernel_name_;
  descriptor.kernel_count = 1;
}

const ingot_entry* Module::entry() {
  current_module = this;
  entry_.step_count = step_count;
  return &entry_;
}

Context::Context(DLDeviceType device, int64_t threads, void* stream, ingot_allocator allocator) : device_(device) {
  if (device == kDLCUDA) gpu();
  const ingot_context_options options{sizeof options, {device, 0}, stream, threads, allocator};
  require_ok(ingot_context_create(&options, &context_));
}

Context::~Context() {
  for (void* memory : allocations_) ingot_free(context_, memory);
  ingot_context_destroy(context_);
}

ingot_status Context::call(Module& module, const std::vector<ingot_value>& values) {
  return ingot_call(context_, module.entry(), values.data(), values.size());
}

std::string Context::refusal(Module& module, const std::vector<ingot_value>& values, ingot_status status) {
  REQUIRE(call(module, values) == status);
  REQUIRE(ingot_context_error(context_)->status == status);
  return ingot_context_error(context_)->message;
}

void Context::run(std::function<ingot_status(const Call&)> body) {
  Module module(device_);
  module.run = std::move(body);
  require_ok(call(module));
}

void Context::require_ok(ingot_status status) const {
  INFO(ingot_context_error(context_)->message);
  REQUIRE(status == INGOT_OK);
}

int64_t Context::upload(const void* host, size_t bytes) {
  void*& memory = allocations_.emplace_back();
  require_ok(ingot_allocate(context_, bytes, &memory));
  require_ok(ingot_upload(context_, memory, host, bytes));
  return address(memory);
}

ingot_gpu_info gpu() {
  ingot_gpu_info info{sizeof info};
  if (ingot_describe_gpu(0, &info) == INGOT_NO_DEVICE) SKIP(ingot_context_error(nullptr)->message);
  return info;
}

bool is_emulated() { return gpu().name == std::string("Ingot emulator"); }

std::string compile(const std::string& source, int64_t architecture, bool as_ptx) {
  static const Nvrtc nvrtc;
  nvrtcProgram program = nullptr;
  REQUIRE(nvrtc.nvrtcCreateProgram(&program, source.c_str(), "test.cu", 0, nullptr, nullptr) == NVRTC_SUCCESS);
  const auto fetch = [&](auto get_size, auto get) {
    size_t size = 0;
    get_size(program, &size);
    std::string bytes(size, '\0');
    get(program, bytes.data());
    return bytes;
  };
  const std::string target = (as_ptx ? "-arch=compute_" : "-arch=sm_") + std::to_string(architecture);
  const char* options[] = {target.c_str(), "-std=c++17"};
  const nvrtcResult result = nvrtc.nvrtcCompileProgram(program, std::size(options), options);
  INFO(fetch(nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog));
  REQUIRE(result == NVRTC_SUCCESS);
  const std::string image =
      as_ptx ? fetch(nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX) : fetch(nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN);
  nvrtc.nvrtcDestroyProgram(&program);
  return image;
}

void launch(Context& context, const std::string& source, int64_t blocks, int64_t threads, const Words& arguments,
            int64_t shared_bytes) {
  Module module(kDLCUDA);
  module.set_kernel("kernel");
  module.add_image(gpu().architecture, false, compile(source, gpu().architecture));
  module.run = [&](const Call& call) {
    return call.runtime.launch(call.context, 0, blocks, threads, shared_bytes, arguments.data(), std::ssize(arguments));
  };
  context.require_ok(context.call(module));
}

Outcome in_child(const std::function<int()>& body) {
  int ends[2];
  REQUIRE(pipe(ends) == 0);
  const pid_t child = fork();
  if (child == 0) {
    dup2(ends[1], STDERR_FILENO);
    [&]() noexcept { _exit(body()); }();  // an exception must not resume the test run in the child
  }
  close(ends[1]);
  Outcome outcome;
  for (char letter; read(ends[0], &letter, 1) == 1;) outcome.errors += letter;
  close(ends[0]);
  REQUIRE(waitpid(child, &outcome.status, 0) == child);
  return outcome;
}

Outcome in_new_process(const char* tests, const char* variable, const char* value) {
  return in_child([&] {
    setenv(variable, value, 1);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    return execl("/proc/self/exe", "ingot-runtime-tests", tests, nullptr);
  });
}

}  // namespace ingot::testing
