// An entry: its signature, its graph, and what a call must check before any work.
#pragma once

#include <array>
#include <functional>
#include <optional>

#include "ir/graph.h"

namespace ingot {

enum class Access : uint8_t { Read, InOut, Donated };

// Tuples are flattened. A name in a shape takes its value from the `int` parameter of that name, or else from the first
// axis where it stands alone.
struct Parameter {
  std::string name;  // "x", "p.1.0"
  Location location;
  Type type;
  Place place = Place::Device;  // Immediate for a scalar passed by value
  Access access = Access::Read;
  std::optional<Literal> default_value;
  bool is_keyword_only = false;

  bool is_scalar() const { return place == Place::Immediate; }
  bool is_size() const { return type.origin == Origin::Weak && type.dtype == DType::I64; }
};

// A result, or the last value of an `inout` parameter.
struct Output {
  Value value;
  Place place = Place::Device;
  std::optional<int> parameter;
};

// Each "{}" in the pattern stands for one of the sizes, and "{{" for a brace.
struct Message {
  std::string pattern;
  std::vector<Size> sizes;

  static Message plain(std::string_view words);
  static Message of(const Size& size);
  Message operator+(const Message& more) const;
  bool operator==(const Message&) const = default;
};

// With the sizes as expressions.
std::string to_string(const Message& message);

struct Check {
  Value condition;  // an immediate bool
  Message message;
  Location location;
};

// What must hold of data. A failure cannot stop the GPU, so it is recorded for the next synchronisation.
struct Assertion {
  enum class Kind : uint8_t { Singular, Indefinite, Unconverged, OutOfRange, Asserted };
  Value holds;  // a bool for each member of a batch
  Kind kind;
  std::string message;
  Location location;
};

// As the library spells them, in order.
inline constexpr std::array assertion_kinds{"singular", "indefinite", "unconverged", "out of range", "asserted"};

// A size variable that stands for an immediate integer outside the size algebra, such as int(0.1 * n).
struct DerivedSize {
  Size variable;
  Value value;
};

struct Function {
  std::string name;
  std::string docstring;
  Location location;
  std::vector<Parameter> parameters;
  std::shared_ptr<Graph> graph;
  std::vector<Output> outputs;  // the results come first
  std::vector<Check> checks;
  std::vector<Assertion> assertions;
  std::vector<Value> effects;  // the Regions that check or assert anything
  std::vector<DerivedSize> derived_sizes;
  // The tuples that were flattened, with a "." for each parameter or result and a "-" for None: "(.(..))".
  std::string parameter_nesting, result_nesting;

  int result_count() const;
};

// As a flattened signature would spell it: "host[inout[f32[n]]]", "f32", "float".
std::string annotation(const Parameter& parameter);
// "f(x: f32[n], s: float) -> (f32[n], host[f32[()]])"
std::string signature(const Function& function);

// The nodes that outputs, checks, assertions, effects and derived sizes need, each after its operands.
std::vector<Value> live_nodes(const Function& function);
// How many live nodes and outputs use each node.
NodeMap<int> count_uses(const Function& function);

// Builds the function anew in a fresh graph. For each live node, `visit` gets the new graph, the old node and the
// images of its operands. Locations and names carry over.
using Visit = std::function<Value(Graph& graph, Value old, std::vector<Value> operands)>;
Function rewrite(const Function& function, const Visit& visit);

}  // namespace ingot
