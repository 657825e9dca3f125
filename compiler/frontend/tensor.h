// NumPy's mutable arrays on top of the graph's immutable values. A view is a storage and a way through it; a write
// gives the storage a new value.
#pragma once

#include "ir/graph.h"

namespace ingot::frontend {

class Tensor {
 public:
  // A fresh, writable array.
  explicit Tensor(Value value);
  // What NumPy gives for a computed value: with no axes, a scalar that nothing can change.
  static Tensor computed(Value value);
  // One of two arrays, either of which may be null, as a condition at the call decides. None of the three can be
  // written to from now on.
  static Tensor either(Value chosen, const Tensor* a, const Tensor* b);

  const Type& type() const { return path_.empty() ? storage_->value.type() : path_.back().type(); }
  bool is_scalar() const { return storage_->is_scalar; }
  bool is_same_array(const Tensor& other) const { return storage_ == other.storage_ && path_ == other.path_; }

  Value read() const;
  // `value` is Data, of this tensor's shape and element type.
  void write(Value value) const;
  // Writes through any view of this storage fail with this error from now on.
  void forbid_writes(Error refusal) const;

  // `shown` is a view, Real, Imag or Transfer of `read()`, or that itself, or what window.h makes of it.
  Tensor view(Value shown) const;
  // For what NumPy copies or not as the strides allow. After a write to either tensor, the other cannot be read.
  Tensor view_or_copy(Value shown) const;
  Tensor reshaped(Value shown) const;

 private:
  // Storages that may or may not be the same memory.
  struct Family {
    std::optional<Error> refusal;
    int writes = 0;
    Location last_write;
  };

  struct Storage {
    Value value;
    std::shared_ptr<Family> family = std::make_shared<Family>();
    int writes_seen = 0;
    bool is_scalar = false;
  };

  // The storage's value, then what each step of the path makes of it.
  std::vector<Value> walk() const;

  std::shared_ptr<Storage> storage_;
  std::vector<Value> path_;  // nodes to copy; their operands may be out of date
};

}  // namespace ingot::frontend
