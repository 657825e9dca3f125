#include "python/native/memory.h"

#include <bit>
#include <cstdlib>
#include <map>
#include <utility>

#include "runtime/host_memory.h"

namespace ingot::python {
namespace {

constexpr size_t alignment = 256;

// Four sizes to each power of two, so that similar results share blocks and at most a fifth is wasted.
size_t block_size(size_t bytes) {
  const size_t step = std::max(std::bit_floor(bytes) / 4, alignment);
  return std::max((bytes + step - 1) / step * step, alignment);
}

// One GPU's idle blocks. Work may still be queued on a block's stream, so only that stream gets it again.
class Pool {
 public:
  void* take(size_t bytes, const Stream& stream) {
    void* block = take_idle(bytes, stream.handle);
    // Waiting for the GPU would end a capture.
    if (!block && !stream.is_capturing()) {
      if (unsettled_.size() >= max_unsettled_blocks || unsettled_bytes_ >= spare_bytes) {
        settle(stream);
        block = take_idle(bytes, stream.handle);
      }
      if (!block && idle_bytes_ > spare_bytes + 2 * peak_bytes_) release(*stream.gpu);
    }
    if (!block) block = allocate(bytes, stream);
    used_bytes_ += bytes;
    peak_bytes_ = std::max(peak_bytes_, used_bytes_);
    return block;
  }

  void give_back(void* block, size_t bytes, CUstream stream, bool has_unseen_users) {
    used_bytes_ -= bytes;
    if (has_unseen_users) {
      unsettled_.emplace_back(block, bytes);
      unsettled_bytes_ += bytes;
    } else {
      add_idle(block, bytes, stream);
    }
  }

  void release(Gpu& gpu) {
    const auto idle = std::exchange(idle_, {});
    idle_bytes_ = 0;
    const auto unsettled = take_unsettled(gpu);
    const Gpu::Scope scope(gpu);
    const auto free = [](void* block) { driver().cuMemFree(reinterpret_cast<CUdeviceptr>(block)); };
    for (const auto& [key, blocks] : idle)
      for (void* block : blocks) free(block);
    for (const auto& [block, bytes] : unsettled) free(block);
  }

 private:
  using Blocks = std::vector<std::pair<void*, size_t>>;
  static constexpr size_t spare_bytes = 64 << 20, max_unsettled_blocks = 64;

  void add_idle(void* block, size_t bytes, CUstream stream) {
    idle_[{stream, bytes}].push_back(block);
    idle_bytes_ += bytes;
  }

  // The latest first: when addresses repeat, the runtime replays a CUDA graph as it is.
  void* take_idle(size_t bytes, CUstream stream) {
    const auto found = idle_.find({stream, bytes});
    if (found == idle_.end() || found->second.empty()) return nullptr;
    void* block = found->second.back();
    found->second.pop_back();
    idle_bytes_ -= bytes;
    return block;
  }

  // Other threads add blocks during the wait, and it says nothing of those.
  Blocks take_unsettled(const Gpu& gpu) {
    Blocks blocks = std::exchange(unsettled_, {});
    unsettled_bytes_ = 0;
    gpu.synchronize();
    return blocks;
  }

  void settle(const Stream& stream) {
    for (const auto& [block, bytes] : take_unsettled(*stream.gpu)) add_idle(block, bytes, stream.handle);
  }

  void* allocate(size_t bytes, const Stream& stream) {
    const Gpu::Scope scope(*stream.gpu);
    CUdeviceptr address = 0;
    const auto attempt = [&] { return without_gil([&] { return driver().cuMemAlloc(&address, bytes); }); };
    CUresult result = attempt();
    if (result == CUDA_ERROR_OUT_OF_MEMORY && !stream.is_capturing()) {
      release(*stream.gpu);
      result = attempt();
    }
    check(result, concat("allocate ", bytes, " bytes on GPU ", stream.gpu->index()));
    return reinterpret_cast<void*>(address);
  }

  std::map<std::pair<CUstream, size_t>, std::vector<void*>> idle_;
  Blocks unsettled_;  // those that had unseen users
  size_t used_bytes_ = 0, peak_bytes_ = 0, idle_bytes_ = 0, unsettled_bytes_ = 0;
};

Pool& pool(const Gpu& gpu) { return lasting<std::map<const Gpu*, Pool>>()[&gpu]; }

}  // namespace

Memory::Memory(size_t bytes, Stream stream) : bytes_(block_size(bytes)), stream_(std::move(stream)) {
  data_ = stream_.gpu ? pool(*stream_.gpu).take(bytes_, stream_) : runtime::allocate_on_host(bytes_);
  if (!data_) raise(INGOT_OUT_OF_MEMORY, concat("could not allocate ", bytes, " bytes on the host"));
}

Memory::~Memory() {
  if (is_borrowed()) return;
  if (stream_.gpu)
    pool(*stream_.gpu).give_back(data_, bytes_, stream_.handle, has_unseen_users_);
  else
    std::free(data_);
}

void Memory::move_to(const Stream& stream) {
  if (stream == stream_) return;
  const bool is_ordered = stream.follow(stream_);
  if (is_ordered) stream_ = stream;
  if (!is_ordered || is_exported_) note_unseen_user();
}

void release_cached_memory(Gpu& gpu) { pool(gpu).release(gpu); }

}  // namespace ingot::python
