// What an ingot.Array's elements live in.
#pragma once

#include "python/native/context.h"

namespace ingot::python {

struct Producer;

class Memory {
 public:
  // On the host if the stream has no GPU. Device memory comes from a cache, and is ready for work on that stream.
  Memory(size_t bytes, Stream stream);
  // Another framework's.
  Memory(nb::object owner, Stream stream) : stream_(std::move(stream)), owner_(std::move(owner)) {}
  Memory(const Memory&) = delete;
  ~Memory();

  void* data() const { return data_; }
  bool is_borrowed() const { return owner_.is_valid(); }

  // Every use that Ingot knows of is ordered before what is queued on this stream next.
  const Stream& stream() const { return stream_; }
  void move_to(const Stream& stream);

  // The framework on whose stream the memory was made or last used, if any.
  const Producer* producer() const { return producer_; }
  void set_producer(const Producer* producer) { producer_ = producer; }

  // Of the last call that wrote to the memory.
  const Receipt& receipt() const { return receipt_; }
  void set_receipt(Receipt receipt) { receipt_ = receipt; }

  // A consumer on the memory's own stream is in order with its reuse, but only until the memory moves.
  void note_export() { is_exported_ = true; }

  // A captured graph or another framework's stream may use the memory, at times that only the whole GPU can tell.
  bool has_unseen_users() const { return has_unseen_users_; }
  void note_unseen_user() { has_unseen_users_ = true; }

 private:
  void* data_ = nullptr;
  size_t bytes_ = 0;
  Stream stream_;
  nb::object owner_;
  const Producer* producer_ = nullptr;
  Receipt receipt_;
  bool is_exported_ = false, has_unseen_users_ = false;
};

void release_cached_memory(Gpu& gpu);

}  // namespace ingot::python
