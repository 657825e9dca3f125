// Hand-written modules, and the means to call them.
#pragma once

#include <ingot/module.h>

#include <catch2/catch_test_macros.hpp>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace ingot::testing {

using Words = std::vector<int64_t>;

constexpr int64_t boolean = INGOT_DTYPE(kDLBool, 8), i8 = INGOT_DTYPE(kDLInt, 8), i64 = INGOT_DTYPE(kDLInt, 64),
                  u64 = INGOT_DTYPE(kDLUInt, 64), f16 = INGOT_DTYPE(kDLFloat, 16), bf16 = INGOT_DTYPE(kDLBfloat, 16),
                  f32 = INGOT_DTYPE(kDLFloat, 32), f64 = INGOT_DTYPE(kDLFloat, 64), c64 = INGOT_DTYPE(kDLComplex, 64),
                  c128 = INGOT_DTYPE(kDLComplex, 128);

inline int64_t address(const void* pointer) { return reinterpret_cast<int64_t>(pointer); }
// A tensor as modules pass it.
Words tensor_words(int64_t address, const Words& sizes, const Words& strides);

// A host tensor over memory that it does not own.
struct View {
  View(int64_t dtype, void* data, Words sizes, Words strides = {});
  View(const View&) = delete;
  operator ingot_value() const { return {INGOT_VALUE_TENSOR, {.tensor = &tensor}}; }

  Words sizes, strides;
  DLTensor tensor;
};

inline ingot_value integer(int64_t value) { return {INGOT_VALUE_INTEGER, {.integer = value}}; }
inline ingot_value real(double value) { return {INGOT_VALUE_REAL, {.real = value}}; }

inline ingot_argument argument(const char* name, int64_t dtype, int64_t rank, int64_t flags = 0) {
  return {sizeof(ingot_argument), name, dtype, rank, flags};
}

// What an entry's functions are given.
struct Call {
  const ingot_runtime& runtime;
  ingot_context* context;
  const int64_t* frame;
  int64_t* plan;
  int64_t device_workspace, host_workspace;
};

// Module "m", with the one entry "f".
struct Module {
  explicit Module(DLDeviceType device, const std::vector<ingot_argument>& parameters = {},
                  const std::vector<ingot_argument>& results = {});
  Module(const Module&) = delete;

  void add_image(int64_t architecture, bool is_ptx, std::string bytes);
  void set_kernel(const char* name);
  // The entry, whose functions are this module's until another's is asked for.
  const ingot_entry* entry();

  std::function<ingot_status(const Call&)> plan = [](const Call&) { return INGOT_OK; }, run = plan;
  ingot_module descriptor;
  int64_t step_count = 1;

 private:
  struct Image {
    std::string bytes;
    ingot_image descriptor;
  };

  ingot_entry entry_;
  std::vector<ingot_argument> arguments_;
  std::vector<const ingot_argument*> argument_list_;
  std::vector<std::unique_ptr<Image>> images_;
  std::vector<const ingot_image*> image_list_;
  const char* kernel_name_ = nullptr;
};

// Skips the test if there is no such device.
class Context {
 public:
  explicit Context(DLDeviceType device, int64_t threads = 0, void* stream = nullptr, ingot_allocator allocator = {});
  Context(const Context&) = delete;
  ~Context();
  operator ingot_context*() const { return context_; }

  ingot_status call(Module& module, const std::vector<ingot_value>& values = {});
  // The message of a call that must fail with this status.
  std::string refusal(Module& module, const std::vector<ingot_value>& values = {},
                      ingot_status status = INGOT_INVALID_ARGUMENT);
  // Runs `body` as a whole entry, which must succeed.
  void run(std::function<ingot_status(const Call&)> body);
  void require_ok(ingot_status status) const;

  // The copy lasts as long as the context.
  int64_t upload(const void* host, size_t bytes);
  template <class T>
  int64_t upload(const std::vector<T>& host) {
    return upload(host.data(), host.size() * sizeof(T));
  }

  template <class T>
  std::vector<T> download(int64_t device, size_t count) {
    std::vector<T> host(count);
    require_ok(ingot_download(context_, host.data(), reinterpret_cast<void*>(device), count * sizeof(T)));
    return host;
  }

 private:
  DLDeviceType device_;
  ingot_context* context_ = nullptr;
  std::vector<void*> allocations_;
};

// Skips the test if there is no GPU.
ingot_gpu_info gpu();
bool is_emulated();
// A cubin or PTX from NVRTC.
std::string compile(const std::string& source, int64_t architecture, bool as_ptx = false);
// Compiles a kernel named "kernel" and launches it.
void launch(Context& context, const std::string& source, int64_t blocks, int64_t threads, const Words& arguments,
            int64_t shared_bytes = 0);

struct Outcome {
  int status;
  std::string errors;
};

// Runs `body` in a forked child, which exits with what it returns.
Outcome in_child(const std::function<int()>& body);
// Runs some tests with a variable set, in a process that can use the driver, unlike a forked one.
Outcome in_new_process(const char* tests, const char* variable, const char* value);

}  // namespace ingot::testing
