// The graph: immutable nodes, each made once, with no side effects.
#pragma once

#include <deque>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "ir/diagnostic.h"
#include "ir/literal.h"
#include "ir/op.h"
#include "ir/routine.h"
#include "ir/type.h"

namespace ingot {

enum class Place : uint8_t {
  Open,       // not decided yet
  Immediate,  // a scalar that the host program computes and passes by value
  Host,
  Device,
};

std::string_view to_string(Place place);

// The modes of np.pad that repeat a tensor's own elements.
enum class Extension : uint8_t { Edge, Wrap, Reflect, Symmetric };

std::string_view to_string(Extension extension);
std::optional<Extension> find_extension(std::string_view name);

struct Region;

struct Attributes {
  // Parameter: its position. Part: which result. Jvp, Vjp: how many Variables. Call: its obstacle. Else a serial number
  int parameter = 0;
  Literal literal;                     // Constant
  std::shared_ptr<const Array> array;  // Array
  Size size;                           // SizeValue. Call: the size that is its obstacle
  std::vector<int> axes;  // Transpose: the operand's axis for each of its own. Reductions, Scan: ascending. Transforms:
                          // a real one halves the last of them
  Op combiner = Op::Add;  // Reductions, Scan and Scatter. ArgReduce counts through its axes in row-major order
  // Slice, Roll: where it reads. Update: where its second operand replaces its first. Extend: where its operand lies
  std::vector<Size> starts, steps;
  Extension extension = Extension::Edge;
  std::shared_ptr<const Region> region;
  RoutineOptions options;
  Routine routine = Routine::Fft;  // Call
  std::vector<Size> sizes;         // Call: as its library takes them. Scatter: its indexed_shape
  std::vector<Type> parts;         // the results after the node's own, each of which a Part stands for
};

class Graph;
struct Node;

class Value {
 public:
  Value() = default;
  explicit Value(const Node* node) : node_(node) {}

  const Node& operator*() const { return *node_; }
  const Node* operator->() const { return node_; }
  explicit operator bool() const { return node_ != nullptr; }
  bool operator==(const Value&) const = default;
  bool operator<(const Value& other) const { return id() < other.id(); }

  Value operator[](size_t operand) const;
  Graph& graph() const;
  // Operands have lower ids than their users.
  int id() const;
  Op op() const;
  const Type& type() const;
  const Attributes& attributes() const;
  Place place() const;
  DType dtype() const { return type().dtype; }
  const Shape& shape() const { return type().shape; }
  int rank() const { return type().rank(); }

 private:
  const Node* node_ = nullptr;
};

// An elementwise op's operands have its shape or rank 0. A Matmul's have its rank and batch sizes; fusion may give it a
// third, an Immediate factor. A Transfer moves its operand to its own place.
struct Node {
  Op op;
  std::vector<Value> operands;
  Type type;
  Attributes attributes;
  Place place = Place::Open;

  // These are not part of a node's identity; the graph fills them in.
  Graph* graph = nullptr;
  int id = 0;
  Location location;
  std::string name;  // the first variable that held it, if any
};

inline Value Value::operator[](size_t operand) const { return node_->operands[operand]; }
inline Graph& Value::graph() const { return *node_->graph; }
inline int Value::id() const { return node_->id; }
inline Op Value::op() const { return node_->op; }
inline const Type& Value::type() const { return node_->type; }
inline const Attributes& Value::attributes() const { return node_->attributes; }
inline Place Value::place() const { return node_->place; }

class Graph {
 public:
  explicit Graph(DType default_float) : default_float_(default_float) {}
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  // The one node that equals this one.
  Value add(Node node);
  // New nodes are said to come from here.
  void move_to(Location location) { here_ = std::move(location); }
  const Location& here() const { return here_; }
  void suggest_name(Value value, const std::string& name);

  int size() const { return static_cast<int>(nodes_.size()); }
  Value at(int id) const { return Value(&nodes_[id]); }
  int new_serial_number() { return ++serial_numbers_; }
  DType default_float() const { return default_float_; }

 private:
  std::deque<Node> nodes_;
  std::unordered_multimap<size_t, const Node*> by_hash_;
  Location here_;
  DType default_float_;
  int serial_numbers_ = 0;
};

// Something for each node of a graph.
template <class T>
class NodeMap {
 public:
  explicit NodeMap(const Graph& graph, const T& initial = T()) : entries_(graph.size(), initial) {}
  T& operator[](Value value) { return entries_[value.id()]; }
  const T& operator[](Value value) const { return entries_[value.id()]; }

 private:
  std::deque<T> entries_;  // a vector of bool would have no references
};

std::vector<Type> types_of(std::span<const Value> values);

}  // namespace ingot
