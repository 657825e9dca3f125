// Loops and branches that are decided at the call.
//
// A Region node runs a function of its own, whose parameters are the node's operands. Each output of that body is
// *carried*: it is the value of one of the parameters in the next trip, and after the last trip it is a Part of the
// node. A branch is a region of one trip or none.
#pragma once

#include "ir/schedule.h"

namespace ingot {

struct Region {
  Program body;
  bool is_branch = false;
  std::optional<Size> trips;  // at most
  std::optional<int> flag;    // a bool parameter without which no trip starts
  Size counter;               // a variable that counts the trips from 0, or 0
  bool counts_down = false;
  bool carries_cotangents = false;  // which may be added up in any order, unlike the sums that a user wrote
};

inline const Region& region_of(Value node) { return *node.attributes().region; }

Value add_region(Graph& graph, Region region, std::vector<Value> operands);
// Gives the node of a new parameter.
Value add_parameter(Function& body, const std::string& name, const Type& type, bool is_scalar = false);
void carry(Function& body, Value parameter, Value next);
// A carry that keeps this value of each trip, along a new first axis. The loop needs trips and a counter.
void add_stack(Region& loop, const std::string& name, Value now);
Value this_trips(const Region& loop, Value stack);
// Which output is the parameter's next value, if it is carried.
std::optional<size_t> output_for(const Function& body, int parameter);
bool has_effects(const Function& body);
bool has_regions(const Function& function);
// Whether the host has to take part in each trip, because of the counter.
bool differs_by_trip(const Region& region);
// Of the steps in a loop's body, these two run at most once.
bool makes_all_trips(const Step& step);
bool copies_from_twin(const Step& step, const Schedule& body);
// The program that makes all trips, if that is all there is to the body.
const TileProgram* looping_kernel(const Region& region);

// A body with the same name and place, and nothing in it.
Function empty_like(const Function& body);
// Builds a body's nodes, checks and effects in another function, on these arguments. Gives its outputs, and then the
// images of the `watched` nodes, which must be live.
std::vector<Value> inline_body(Function& into, const Function& body, std::span<const Value> arguments,
                               std::span<const Value> watched = {});
// The same for a body without checks or effects.
std::vector<Value> inline_nodes(Graph& into, const Function& body, std::span<const Value> arguments);

// A region that does the same, so far, and the nodes of its body.
struct RegionCopy {
  explicit RegionCopy(const Region& original, std::span<const Value> watched = {});

  Region region;
  std::vector<Value> parameters, outputs;  // as inline_body gives them
};

// In all trips.
bool keeps_its_shape(Value node, const Region& loop);
// Whether the node stays within its operands, whatever the sizes. A loop without a trip has checked nothing.
bool is_safe_unchecked(Value node);
// Those that are the same in all trips of a loop with a counter, and can be computed even if it has none. Only a
// reshape among them may rely on its checks.
std::set<Value> steady_nodes(const Region& loop);

// Whether its own sizes do, or anything in its region. Its operands do not count.
bool depends_on(Value node, const Size& variable);
// Whether anything in the function or its regions does.
bool depends_on(const Function& function, const Size& variable);

}  // namespace ingot
