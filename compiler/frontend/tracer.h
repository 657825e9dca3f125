// The entry being built: its graph, its checks, and the way from objects to values and sizes.
#pragma once

#include <set>

#include "compiler/frontend/changed_lists.h"
#include "compiler/frontend/list_copies.h"
#include "ir/region.h"

namespace ingot::frontend {

// Thrown where both sides of a condition cannot just be computed.
struct NeedsBranch {};

// What the body of a loop or a branch did, taken back out of the function.
struct Trace {
  int first_node = 0;
  std::vector<Check> checks;
  std::vector<Assertion> assertions;
  std::vector<Value> effects;
  WriteJournal writes;
};

// A value that a region changes.
struct Carry {
  Value first, next;
  Value placeholder;  // for it in the body, if it has one
  std::string name;
};

class Tracer {
 public:
  explicit Tracer(DType default_float);

  Function& function() { return function_; }
  Graph& graph() const { return *function_.graph; }
  ListCopies& list_copies() { return list_copies_; }
  ChangedLists& changed_lists() { return changed_lists_; }

  Number number(const Literal& value) const;
  Number number(const Size& size) const;
  Number truth(bool holds) const;
  Object shape_tuple(const Shape& shape) const;

  // Nested lists become arrays, as in NumPy.
  Value value(const Object& object);
  // The same, but a Python number too becomes a tensor. An existing tensor is not copied.
  Tensor tensor(const Object& object);
  Size size(const Object& object);
  // Runs `body`, and gives all that `size` gave in it.
  std::set<Size> sizes_used_by(const std::function<void()>& body);
  // A bound of a slice, which can be subtracted from another without overflow.
  Size bound(const Object& object);
  // The same value, as a new variable if its expression has grown long. That keeps repeated slicing linear.
  Size abbreviate(const Size& size);
  // An integer that is known now, such as an axis.
  int64_t integer(const Object& object);
  // Python's int, float and complex stand for i64, the default float and the default complex.
  DType dtype(const Object& object) const;
  // Python's bool(object), as a rank-0 value.
  Value condition(const Object& object);

  // Whether the host program can compute it from sizes and scalars.
  bool is_immediate(Value value);
  // Whether the size is not negative, as a weak bool.
  Value holds(const Size& nonnegative) const;
  Value equals(const Size& a, const Size& b) const;

  // Fails now if the condition is known to be false, and otherwise at a call where it is.
  void check(Value condition, const Message& message);
  // The same for data: a failure is recorded at the call, for each member of a batch.
  void require(Value holds, Assertion::Kind kind, const Message& message);
  // Runs `body`, and gives what it required instead of recording that.
  std::vector<Value> collect_requirements(const std::function<void()>& body);
  // A check without which what follows has no meaning, so that it cannot be computed and then left unused.
  void check_bounds(Value condition, const Message& message);
  // The size to use for both. In `message`, the sizes are the user's to read.
  Size agree(const Size& a, const Size& b, const Message& message);
  Shape broadcast_shapes(std::span<const Shape> shapes, const Message& message);
  Value broadcast_to(Value x, const Shape& shape, const Message& message);
  // A cast, with the check that a Python integer fits.
  Value convert(Value x, DType dtype, Origin origin = Origin::Data);
  void check_fits(Value x, DType dtype);

  // Runs `body` for a part of an expression that Python would evaluate only if `condition` held.
  Object guarded(Value condition, const std::function<Object()>& body);
  void require_unguarded() const;

  // tracer_regions.cpp
  // `body` gets the trace so far.
  Trace record(const std::function<void(const Trace&)>& body);
  // Runs `body` with a new variable that counts from 0 up to `trips`.
  void counting(const Size& trips, const std::function<void(const Size&)>& body);
  bool follows_counter(const Size& size, const Size& counter) const;
  // Whether the value is there whether or not the traced body runs.
  bool is_outside(Value value, const Trace& trace);
  // A size that is 1 or 0, for an immediate condition.
  Size count(Value condition);
  // Makes the traced body that of the region, and gives the carries' last values. `flag` is a carry's placeholder, or
  // any other value. With nothing to carry or check there is no region.
  std::vector<Value> close(Region region, Value flag, const Trace& trace, const std::vector<Carry>& carries);
  int open_regions() const { return open_regions_; }
  bool has_tensors_from(int node) const;
  Value variable(Value x);
  bool differentiates() const { return has_variables_; }

 private:
  Value from_sequence(const Objects& items);
  Size derive(Value whole, Interval bounds);

  Function function_;
  ListCopies list_copies_;
  ChangedLists changed_lists_;
  std::vector<bool> immediate_;  // by node id, as far as anyone has asked
  Value guard_;
  int open_regions_ = 0, counters_made_ = 0, derived_count_ = 0;
  Index counters_, counters_as_indices_;
  std::map<int, int> closed_traces_;  // from each one's first node to the next after its last
  bool has_variables_ = false;
  std::vector<Value>* collected_ = nullptr;
  std::set<Size>* used_sizes_ = nullptr;
};

// The value of a rank-0 constant.
const Literal* literal_of(Value value);
std::optional<bool> known_truth(Value condition);
// The size that a value is, if it is one in the algebra.
std::optional<Size> size_of(Value value);
// As Python prints a shape.
Message spell_shape(const Shape& shape);
// What an f-string makes of an object. A value that is not known by the call shows its type.
Message spell_object(const Object& object);

inline Message operator+(const char* words, const Message& more) { return Message::plain(words) + more; }
inline Message operator+(const Message& message, const char* words) { return message + Message::plain(words); }

}  // namespace ingot::frontend
