// `for` and `while`: which loops are unrolled, and how the others become regions.
#include <algorithm>

#include "compiler/frontend/finally.h"
#include "compiler/frontend/interpreter.h"
#include "compiler/frontend/operators.h"
#include "compiler/frontend/progressions.h"
#include "compiler/syntax/targets.h"
#include "ir/build.h"

namespace ingot::frontend {
namespace {

// A loop is short if it has so few trips, and so few together with the unrolled loops around it.
constexpr int64_t short_loop = 16;
constexpr int64_t short_nest = 64;
constexpr int64_t longest_arithmetic = 1000;  // on Python's own numbers
constexpr int most_peeled = 3;

void find_assigned(const syntax::Block& block, std::set<std::string>& names) {
  const auto add = [&](const syntax::ExpressionPtr& target) {
    std::ranges::move(syntax::check_target(*target), std::inserter(names, names.end()));
  };
  for (const syntax::Statement& statement : block) {
    std::visit(
        [&](const auto& node) {
          if constexpr (requires { node.targets; }) std::ranges::for_each(node.targets, add);
          if constexpr (requires { node.target; }) add(node.target);
          if constexpr (requires { node.otherwise; }) {
            find_assigned(node.body, names);
            find_assigned(node.otherwise, names);
          }
        },
        statement.node);
  }
}

// Whether it has a `break` that leaves the loop whose body it is.
bool has_break(const syntax::Block& block) {
  return std::ranges::any_of(block, [](const syntax::Statement& statement) {
    const auto* choice = std::get_if<syntax::If>(&statement.node);
    const auto follows = [](const auto& node) {
      if constexpr (requires { node.otherwise; }) return has_break(node.otherwise);
      return false;
    };
    return std::holds_alternative<syntax::Break>(statement.node) || (choice != nullptr && has_break(choice->body)) ||
           std::visit(follows, statement.node);
  });
}

// The start, stop and step, if these arguments make a range that depends on tensor data.
std::optional<Objects> device_range(Tracer& tracer, const Object& callee, Objects bounds) {
  const auto is_whole = [&](const Object& x) {
    return x.is_numeric() && tracer.value(x).rank() == 0 && is_integer(tracer.value(x).dtype());
  };
  const auto is_immediate = [&](const Object& x) { return tracer.is_immediate(tracer.value(x)); };
  if (!callee.is<Builtin>() || callee.get<Builtin>()->name != "range" || bounds.size() > 3 ||
      !std::ranges::all_of(bounds, is_whole) || std::ranges::all_of(bounds, is_immediate))
    return std::nullopt;
  for (Object& bound : bounds) bound = Number{cast(tracer.value(bound), DType::I64, Origin::Weak)};
  if (bounds.size() == 1) bounds.insert(bounds.begin(), tracer.number(Size(0)));
  if (bounds.size() == 2) bounds.emplace_back(tracer.number(Size(1)));
  return bounds;
}

// A loop that carries its counter, under a name that stays in the scope.
LoopBody count_on_device(Tracer& tracer, Scope& scope, const Objects& range, const Location& at,
                         const std::function<void(const Object&)>& assign) {
  using enum syntax::Operator;
  const Object zero = tracer.number(Size(0));
  tracer.check(tracer.condition(range[2]), Message::plain("a range's step cannot be zero"));
  const auto is_within = [&tracer, range, zero](const Object& i) {
    const auto heads = [&](syntax::Operator order) {
      return binary(tracer, BitAnd, binary(tracer, order, zero, range[2]), binary(tracer, order, i, range[1]));
    };
    return tracer.condition(binary(tracer, BitOr, heads(Less), heads(Greater)));
  };
  const std::string counter = text("_counter_at_{}_{}", at.line, at.column);
  scope.names[counter] = range[0];
  return {.starts = is_within(range[0]), .assigned = {counter}, .trip = [=, &tracer, &scope] {
            assign(scope.names.at(counter));
            scope.names[counter] = binary(tracer, Add, scope.names.at(counter), range[2]);
            scope.names[jump::goes_on] = Number{is_within(scope.names.at(counter))};
          }};
}

}  // namespace

struct Interpreter::Loop {
  Location at;
  const syntax::Block& body;
  const syntax::Block& otherwise;
  const syntax::Expression* target = nullptr;     // of a `for`
  const syntax::Expression* condition = nullptr;  // of a `while`
  int peeled = 0;
  mutable bool is_endless = false;  // but for its jumps, as the last rehearsal showed

  std::set<std::string> assigned() const {
    std::set<std::string> names;
    if (target != nullptr) std::ranges::move(syntax::check_target(*target), std::inserter(names, names.end()));
    find_assigned(body, names);
    return names;
  }
};

// Runs `rest` unless a trip has left the loop.
Interpreter::Flow Interpreter::unless_left(const Arm& rest) {
  const Value leaves = pending(jump::leaves);
  const auto left = [&] {
    if (leaves == pending(jump::returns)) return resume_return();
    scope().names.erase(jump::skips);
    scope().names.erase(jump::leaves);
    if (scope().names.contains(jump::returns))
      scope().names[jump::skips] = scope().names[jump::leaves] = scope().names[jump::returns];
    return Flow::Next;
  };
  return branch(leaves, left, [&] {
    forget_jumps();
    return rest();
  });
}

// `start` readies a trip, or gives what the loop comes to instead.
Interpreter::Flow Interpreter::unroll(const syntax::Block& body, const Start& start, int64_t trip) {
  for (;; ++trip) {
    if (const std::optional<Flow> end = start(trip)) return *end;
    check_sequence_length(trip + 1);
    const Flow flow = execute(body);
    if (flow == Flow::Return) return flow;
    if (flow != Flow::Next) forget_jumps();
    if (flow == Flow::Break) return Flow::Next;
    if (!known_truth(pending(jump::leaves)).has_value() || known_truth(pending(jump::leaves)) == true)
      return unless_left([&] { return unroll(body, start, trip + 1); });
    forget_jumps();
  }
}

// `item` gives nothing after the last trip.
Interpreter::Flow Interpreter::unroll(const Loop& loop, int64_t trips,
                                      const std::function<std::optional<Object>(int64_t)>& item) {
  const int64_t outer =
      std::exchange(unrolled_trips_, std::min(unrolled_trips_ * std::max<int64_t>(trips, 1), short_nest + 1));
  const Finally restore([&] { unrolled_trips_ = outer; });
  return unroll(loop.body, [&](int64_t trip) -> std::optional<Flow> {
    const std::optional<Object> next = item(trip);
    if (!next) return execute(loop.otherwise);
    assign(*loop.target, *next);
    return std::nullopt;
  });
}

// Runs the first trip by itself, so that it can assign what only later trips read.
Interpreter::Flow Interpreter::peel(const Loop& loop, Value has_trip, const std::function<void()>& start,
                                    const std::function<Flow(const Loop&)>& rest) {
  Loop shorter = loop;
  ++shorter.peeled;
  const Start first_then_rest = [&](int64_t trip) -> std::optional<Flow> {
    if (trip > 0) return rest(shorter);
    start();
    return std::nullopt;
  };
  // As after any loop that did not run, a name that is still None counts as unassigned.
  const auto without_a_trip = [&] {
    const Flow flow = execute(loop.otherwise);
    const std::set<std::string> assigned = loop.assigned();
    std::erase_if(scope().names, [&](const std::pair<const std::string, Object>& entry) {
      return entry.second.is<None>() && assigned.contains(entry.first);
    });
    return flow;
  };
  return branch(has_trip, [&] { return unroll(loop.body, first_then_rest); }, without_a_trip);
}

bool Interpreter::try_before_peeling(const Loop& loop, const std::function<void()>& roll) {
  move_to(loop.at);
  if (loop.peeled < most_peeled) return attempt<Unassigned>(roll);
  roll();
  return true;
}

// `body` only starts a trip. This adds the statements, and the question whether to go on.
LoopBody Interpreter::whole_body(const Loop& loop, LoopBody body) {
  body.assigned.merge(loop.assigned());
  body.trip = [this, &loop, start = body.trip, starts = body.starts, is_counted = body.region.trips.has_value()] {
    start();
    const auto counted = scope().names.extract(jump::goes_on);
    note_jump(execute(loop.body));
    scope().names.erase(jump::skips);
    const auto go_on = [&](Value goes_on) {
      scope().names[jump::goes_on] = Number{goes_on};
      return Flow::Next;
    };
    const auto ask = [&] {
      if (loop.condition == nullptr)
        return go_on(counted ? tracer_.value(counted.mapped()) : tracer_.truth(true).value);
      const Value holds = test(*loop.condition);
      loop.is_endless = starts && known_truth(starts) == true && known_truth(holds) == true;
      return go_on(holds);
    };
    if (!is_counted || scope().names.contains(jump::leaves))
      branch(pending(jump::leaves), [&] { return go_on(tracer_.truth(false).value); }, ask);
    else if (loop.condition != nullptr)
      test(*loop.condition);  // for its checks
    move_to(loop.at);
  };
  return body;
}

// As `roll`, but with the integers that are sizes on the host, and a `while` counted, if its trips can be.
bool Interpreter::roll_progressing(const Loop& loop, const LoopBody& start) {
  std::function<Value()> condition;
  if (loop.condition != nullptr) condition = [&] { return test(*loop.condition); };
  const auto [progressions, trips] = find_progressions(tracer_, scope(), whole_body(loop, start), condition);
  if (!trips) return roll(tracer_, scope(), whole_body(loop, start));

  Names last;
  for (const auto& [name, progression] : progressions)
    last[name] = tracer_.number(tracer_.abbreviate(progression.after(tracer_, *trips)));
  bool is_rolled = false;
  const auto roll_counted = [&](const Size& counter) {
    const auto start_trip = [&] {
      for (const auto& [name, progression] : progressions)
        if (progression.is_size) scope().names[name] = tracer_.number(progression.after(tracer_, counter));
      start.trip();
    };
    is_rolled =
        roll(tracer_, scope(), whole_body(loop, {.region = {.trips = trips, .counter = counter}, .trip = start_trip}));
  };
  start.region.trips ? roll_counted(start.region.counter) : tracer_.counting(*trips, roll_counted);
  if (!is_rolled) return !start.region.trips && roll(tracer_, scope(), whole_body(loop, start));
  for (const auto& [name, number] : last) scope().names[name] = number;
  return true;
}

// Says whether it became a region, as `roll` does.
bool Interpreter::roll_loop(const Loop& loop, const LoopBody& start) {
  const LoopBody plain = whole_body(loop, start);
  if (has_break(loop.body) || !may_have_progressions(tracer_, scope(), plain)) return roll(tracer_, scope(), plain);
  // A slice by a device integer has a constant length, which the loop may need. If neither way works, the first has the
  // error that is not about sizes.
  bool is_rolled = false;
  if (attempt<Error>([&] { is_rolled = roll_progressing(loop, start); }) ||
      attempt<Error>([&] { is_rolled = roll(tracer_, scope(), plain); }))
    return is_rolled;
  return roll_progressing(loop, start);
}

Interpreter::Flow Interpreter::after_region(const Loop& loop) {
  move_to(loop.at);
  if (scope().names.contains(jump::returns) && !has_break(loop.body)) {
    if (loop.is_endless) return resume_return();
    scope().names[jump::leaves] = scope().names[jump::returns];
  }
  return unless_left([&] { return execute(loop.otherwise); });
}

Interpreter::Flow Interpreter::go_through(const Loop& loop, const Items& items) {
  const std::optional<int64_t> trips = items.length.constant();
  const bool is_short = trips && *trips <= short_loop && *trips * unrolled_trips_ <= short_nest;
  if (!trips || (!is_short && may_roll())) {
    bool is_rolled = false;
    bool needs_peeling = false;
    const auto roll_at = [&](const Size& counter) {
      const auto start = [&] { assign(*loop.target, (*items.at)(counter)); };
      is_rolled = roll_loop(loop, {.region = {.trips = items.length, .counter = counter}, .trip = start});
    };
    const auto roll = [&] {
      needs_peeling = !try_before_peeling(loop, [&] { tracer_.counting(items.length, roll_at); });
    };
    // What cannot be a region may yet be unrolled.
    trips ? void(attempt<Error>(roll)) : roll();
    if (is_rolled) return after_region(loop);
    if (needs_peeling) {
      const Items rest = make_items(max(items.length - 1, 0), [&](const Size& i) { return (*items.at)(i + 1); });
      return peel(
          loop, tracer_.holds(items.length - 1), [&] { assign(*loop.target, (*items.at)(0)); },
          [&](const Loop& shorter) { return go_through(shorter, rest); });
    }
  }
  check_sequence_length(*trips);
  return unroll(loop, *trips,
                [&](int64_t trip) { return trip < *trips ? std::optional((*items.at)(trip)) : std::nullopt; });
}

Interpreter::Flow Interpreter::go_through(const Loop& loop, const Objects& device_range) {
  move_to(loop.at);
  const auto assign_target = [&](const Object& i) { assign(*loop.target, i); };
  const LoopBody start = count_on_device(tracer_, scope(), device_range, loop.at, assign_target);
  if (try_before_peeling(loop, [&] { roll_loop(loop, start); })) return after_region(loop);
  Objects rest = device_range;
  rest[0] = binary(tracer_, syntax::Operator::Add, rest[0], rest[2]);
  return peel(
      loop, start.starts, [&] { assign_target(device_range[0]); },
      [&](const Loop& shorter) { return go_through(shorter, rest); });
}

Interpreter::Flow Interpreter::execute(const syntax::For& statement) {
  const Loop loop{frame().at, statement.body, statement.otherwise, statement.target.get()};
  Object iterable;
  if (const auto* made = std::get_if<syntax::Call>(&statement.iterable->node);
      made != nullptr && made->keywords.empty()) {
    const Object callee = evaluate(*made->callee);
    const Arguments arguments{evaluate(made->positional)};
    move_to(statement.iterable->location);
    if (const std::optional<Objects> range = device_range(tracer_, callee, arguments.positional))
      return go_through(loop, *range);
    iterable = call(callee, arguments);
  } else {
    iterable = evaluate(*statement.iterable);
  }
  move_to(statement.iterable->location);
  if (iterable.is<Message>()) iterable = make_list(items_of(tracer_, iterable));
  if (!iterable.is<Sequence>()) return go_through(loop, lazy_items(tracer_, iterable));
  // As in Python, a list may grow on the way.
  const Objects& items = *iterable.get<Sequence>()->items;
  return unroll(loop, std::ssize(items),
                [&](int64_t trip) { return trip < std::ssize(items) ? std::optional(items[trip]) : std::nullopt; });
}

// Whether all of its trips are, and they are few or touch no tensor.
bool Interpreter::is_decided_now(const syntax::While& statement) {
  bool ends = false;
  const auto try_out = [&] {
    const int first_node = tracer_.graph().size();
    for (int trip = 0;
         !ends && (trip <= short_loop || (trip <= longest_arithmetic && !tracer_.has_tensors_from(first_node)));
         ++trip) {
      const std::optional<bool> goes_on = known_truth(test(*statement.condition));
      if (!goes_on) return;
      const Flow flow = *goes_on ? execute(statement.body) : Flow::Break;
      ends = flow == Flow::Break || flow == Flow::Return;
      if (!ends && scope().names.contains(jump::leaves)) return;
      forget_jumps();
    }
  };
  Variables variables(scope());
  // What cannot be rehearsed cannot be a region either.
  return !attempt<Error>([&] { rehearse(tracer_, variables, try_out); }) || ends;
}

Interpreter::Flow Interpreter::repeat_while(const Loop& loop, Value starts) {
  if (known_truth(starts) == false) return execute(loop.otherwise);
  if (try_before_peeling(loop, [&] { roll_loop(loop, {.starts = starts, .trip = [] {}}); })) return after_region(loop);
  return peel(loop, starts, [] {}, [&](const Loop& shorter) { return repeat_while(shorter, test(*loop.condition)); });
}

Interpreter::Flow Interpreter::execute(const syntax::While& statement) {
  const Loop loop{frame().at, statement.body, statement.otherwise, nullptr, statement.condition.get()};
  Value goes_on = test(*statement.condition);
  if (known_truth(goes_on) == true && may_roll() && !is_decided_now(statement)) {
    move_to(loop.at);
    if (attempt<Error>([&] { roll_loop(loop, {.starts = goes_on, .trip = [] {}}); })) return after_region(loop);
  }
  // The first trips may be what gives the names their types.
  const int outer_branches = tracer_.open_regions();
  return unroll(statement.body, [&](int64_t trip) -> std::optional<Flow> {
    if (trip > 0) goes_on = test(*statement.condition);
    if (known_truth(goes_on) == true && tracer_.open_regions() == outer_branches) return std::nullopt;
    return repeat_while(loop, goes_on);
  });
}

// The library's loops are meant to be fused, and a file's constants must be known.
bool Interpreter::may_roll() { return !frame().at.source->is_library && scope().function != nullptr; }

}  // namespace ingot::frontend
