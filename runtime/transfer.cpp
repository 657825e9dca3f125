#include "runtime/transfer.h"

#include <cstring>

namespace ingot::runtime {
namespace {

// Calls visit(address, bytes) on each contiguous run of a tensor of rank 1 or more, in row-major order.
void for_each_run(const Tensor& tensor, int64_t axis, int64_t address, const auto& visit) {
  const int64_t size = tensor.size(axis), bytes = tensor.element_bytes(), step = tensor.stride(axis) * bytes;
  if (axis + 1 < tensor.rank())
    for (int64_t i = 0; i < size; ++i) for_each_run(tensor, axis + 1, address + i * step, visit);
  else if (step == bytes)
    visit(to_pointer(address), size * bytes);
  else
    for (int64_t i = 0; i < size; ++i) visit(to_pointer(address + i * step), bytes);
}

// Whether there is anything to copy.
bool begin_transfer(Device& device, const Tensor& host, Buffer& staging) {
  if (!host.is_dense()) staging.reserve(host.dense_bytes());
  return host.dense_bytes() > 0 && device.admit_host();
}

}  // namespace

void upload(Device& device, const Tensor& host, int64_t address, Buffer& staging) {
  const int64_t total = host.dense_bytes();
  if (!begin_transfer(device, host, staging)) return;
  if (host.is_dense()) return device.upload(address, to_pointer(host.address()), total);

  auto* packed = static_cast<char*>(to_pointer(staging.address()));
  for_each_run(host, 0, host.address(), [&](const void* run, size_t bytes) {
    std::memcpy(packed, run, bytes);
    packed += bytes;
  });
  device.upload(address, to_pointer(staging.address()), total);
}

void download(Device& device, const Tensor& host, int64_t address, Buffer& staging) {
  const int64_t total = host.dense_bytes();
  if (!begin_transfer(device, host, staging)) return;
  if (host.is_dense()) return device.download(to_pointer(host.address()), address, total);

  auto* packed = static_cast<char*>(to_pointer(staging.address()));
  device.download(packed, address, total);
  for_each_run(host, 0, host.address(), [&](void* run, size_t bytes) {
    std::memcpy(run, packed, bytes);
    packed += bytes;
  });
}

}  // namespace ingot::runtime
