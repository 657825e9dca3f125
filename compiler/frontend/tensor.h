// NumPy's mutable arrays on top of the graph's immutable values. A view is a storage and a way through it; a write
// gives the storage a new value.
#pragma once

#include <map>

#include "ir/function.h"

namespace ingot::frontend {

class Tensor {
 public:
  // A fresh, writable array.
  explicit Tensor(Value value);
  // What NumPy gives for a computed value: with no axes, a scalar that nothing can change.
  static Tensor computed(Value value);
  // One of these arrays, or a new one, as a loop or a condition decides at the call. After a write to it they cannot be
  // read, and the other way round.
  static Tensor one_of(Value chosen, std::span<const Tensor> candidates);
  // Of these new results of `one_of`, those with different numbers are never the same array.
  static void set_apart(std::span<const std::pair<Tensor, size_t>> groups);

  const Type& type() const { return path_.empty() ? storage_->value.type() : path_.back().type(); }
  bool is_scalar() const { return storage_->is_scalar; }
  bool is_same_array(const Tensor& other) const { return storage_ == other.storage_ && path_ == other.path_; }
  bool may_overlap(const Tensor& other) const;

  Value read() const;
  // `value` is Data, of this tensor's shape and element type.
  void write(const Function& function, Value value) const;
  // Writes through any view of this storage fail with this error from now on.
  void forbid_writes(const Error& refusal) const;

  // `shown` is a view, Real, Imag or Transfer of `read()`, or that itself, or what window.h makes of it.
  Tensor view(Value shown) const;
  // For what NumPy copies or not as the strides allow. After a write to either tensor, the other cannot be read.
  Tensor view_or_copy(Value shown) const;
  Tensor reshaped(Value shown) const;

 private:
  friend class WriteJournal;

  // A storage's group, by the time of each `set_apart`.
  using Groups = std::map<uint64_t, size_t>;
  // The time and place of the last write, by the groups of its storage.
  using Writes = std::map<Groups, std::pair<uint64_t, Location>>;

  // Storages that may or may not be the same memory, unless their groups say otherwise.
  struct Family {
    std::optional<Error> refusal;
    Writes writes;
  };

  struct Storage {
    explicit Storage(Value value);

    Value value;
    std::map<std::shared_ptr<Family>, Groups> families;
    bool is_scalar = false;
    uint64_t made_at, current_at;  // its value has all writes up to the latter
  };

  // The storage's value, then what each step of the path makes of it.
  std::vector<Value> walk() const;

  std::shared_ptr<Storage> storage_;
  std::vector<Value> path_;  // nodes to copy; their operands may be out of date
};

// Notes what this thread writes to older tensors between `open` and `undo`.
class WriteJournal {
 public:
  void open();
  void undo();

  // Each is a whole storage.
  std::vector<Tensor> written() const;
  // Keeps all that the writes may have changed from being read, until `replace` gives it a value.
  void spoil() const;
  static void replace(const Tensor& whole, Value value);

 private:
  friend class Tensor;

  static void note(const Tensor& tensor);
  static void note(const std::shared_ptr<Tensor::Family>& family);

  WriteJournal* outer_ = nullptr;
  uint64_t opened_at_ = 0;
  std::vector<std::pair<Tensor, Tensor::Storage>> storages_;            // as they were
  std::map<std::shared_ptr<Tensor::Family>, Tensor::Writes> families_;  // as they were, until `undo` swaps them
};

}  // namespace ingot::frontend
