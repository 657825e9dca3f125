// Branches, loops and jumps. What is known now is decided now; the rest becomes regions.
#include <algorithm>
#include <ranges>

#include "compiler/frontend/carries.h"
#include "compiler/frontend/finally.h"
#include "compiler/frontend/interpreter.h"
#include "compiler/frontend/merge.h"
#include "compiler/frontend/operators.h"
#include "compiler/syntax/targets.h"
#include "ir/build.h"

namespace ingot::frontend {
namespace {

// A loop is short if it has so few trips, and so few together with the unrolled loops around it.
constexpr int64_t short_loop = 16;
constexpr int64_t short_nest = 64;
constexpr int64_t longest_arithmetic = 1000;  // on Python's own numbers

const std::string chosen_name = "<chosen>";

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

// Gives both sides the flags of the names that either may leave unassigned.
void flag_assignments(Tracer& tracer, std::array<Snapshot, 2>& sides) {
  std::set<std::string> doubtful;
  for (const int side : {0, 1}) {
    for (const std::string& name : std::views::keys(sides[side].names)) {
      if (name.starts_with('<') || is_assignment_flag(name)) continue;
      if (!sides[1 - side].names.contains(name) || sides[side].names.contains(assignment_flag(name)))
        doubtful.insert(name);
    }
  }
  for (Snapshot& side : sides)
    for (const std::string& name : doubtful)
      side.names.try_emplace(assignment_flag(name), tracer, tracer.truth(side.names.contains(name)));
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

Value Interpreter::test(const syntax::Expression& condition) {
  const Object value = evaluate(condition);
  move_to(condition.location);
  return tracer_.condition(value);
}

Value Interpreter::pending(const std::string& flag) {
  const auto found = scope().names.find(flag);
  return found == scope().names.end() ? tracer_.truth(false).value : tracer_.value(*find_name(scope(), flag));
}

void Interpreter::forget_jumps() {
  for (const std::string& flag : jump::flags) scope().names.erase(flag);
  scope().names.erase(jump::result);
}

void Interpreter::note_jump(Flow flow) {
  const auto count = static_cast<size_t>(flow);
  for (const std::string& flag : std::span(jump::flags).first(count)) scope().names[flag] = tracer_.truth(true);
  if (flow == Flow::Return) scope().names[jump::result] = std::exchange(frame().result, None());
}

Interpreter::Flow Interpreter::resume_return() {
  frame().result = *find_name(scope(), jump::result);
  return Flow::Return;
}

// Says whether the work went through. If not, the interpreter is back where it was.
template <class Failure>
bool Interpreter::attempt(const std::function<void()>& work) {
  const auto [frames, depth, scope] = std::tuple(frames_.size(), depth_, frame().scope);
  const Location at = frame().at;
  try {
    work();
    return true;
  } catch (const Failure&) {
    frames_.resize(frames);
    depth_ = depth;
    frame().scope = scope;
    move_to(at);
    return false;
  }
}

Interpreter::Flow Interpreter::branch(Value condition, const Arm& if_true, const Arm& if_false) {
  if (const std::optional<bool> known = known_truth(condition)) return *known ? if_true() : if_false();
  const Location at = frame().at;
  std::array<Flow, 2> flows{};
  std::array<Snapshot, 2> sides;
  for (const int side : {0, 1}) {
    move_to(at);
    sides[side] = rehearse(tracer_, scope(), [&] { note_jump(flows[side] = side == 0 ? if_true() : if_false()); });
    if (flows[side] == Flow::Return)
      std::erase_if(sides[side].names, [](const auto& entry) { return !entry.first.starts_with('<'); });
  }
  for (const int side : {0, 1})
    for (const std::string& flag : jump::flags)
      if (sides[1 - side].names.contains(flag)) sides[side].names.try_emplace(flag, tracer_, tracer_.truth(false));
  if (flows[0] != Flow::Return && flows[1] != Flow::Return) flag_assignments(tracer_, sides);
  move_to(at);
  forget_jumps();
  merge(tracer_, scope(), condition, sides[0], sides[1]);
  if (flows[0] != flows[1] || flows[0] == Flow::Next) return Flow::Next;
  if (flows[0] == Flow::Return) resume_return();
  forget_jumps();
  return flows[0];
}

// As far as no jump has left them out.
Interpreter::Flow Interpreter::execute(std::span<const syntax::Statement> statements) {
  for (; !statements.empty(); statements = statements.subspan(1)) {
    if (scope().names.contains(jump::skips)) {
      const Value skips = pending(jump::skips);
      const auto goes_on = [&] {
        forget_jumps();
        return execute(statements);
      };
      return branch(skips, [&] { return skips == pending(jump::returns) ? resume_return() : Flow::Next; }, goes_on);
    }
    move_to(statements[0].location);
    spend_work();
    const Flow flow = std::visit([&](const auto& node) { return this->execute(node); }, statements[0].node);
    if (flow != Flow::Next) return flow;
  }
  return Flow::Next;
}

Interpreter::Flow Interpreter::execute(const syntax::If& statement) {
  return branch(
      test(*statement.condition), [&] { return execute(statement.body); },
      [&] { return execute(statement.otherwise); });
}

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

std::optional<Interpreter::Flow> Interpreter::roll_loop(LoopBody loop, const syntax::Block& body,
                                                        const syntax::Expression* condition,
                                                        const syntax::Block& otherwise) {
  const Location at = frame().at;
  find_assigned(body, loop.assigned);
  bool is_endless = false;
  loop.trip = [&, start = loop.trip] {
    start();
    const auto counted = scope().names.extract(jump::goes_on);
    note_jump(execute(body));
    scope().names.erase(jump::skips);
    const auto go_on = [&](Value goes_on) {
      scope().names[jump::goes_on] = Number{goes_on};
      return Flow::Next;
    };
    const auto ask = [&] {
      if (condition == nullptr) return go_on(counted ? tracer_.value(counted.mapped()) : tracer_.truth(true).value);
      const Value holds = test(*condition);
      is_endless = known_truth(holds) == true;
      return go_on(holds);
    };
    if (condition != nullptr || counted || scope().names.contains(jump::leaves))
      branch(pending(jump::leaves), [&] { return go_on(tracer_.truth(false).value); }, ask);
    move_to(at);
  };
  if (!roll(tracer_, scope(), loop)) return std::nullopt;
  move_to(at);
  if (scope().names.contains(jump::returns) && !has_break(body)) {
    if (is_endless && known_truth(loop.starts) == true) return resume_return();
    scope().names[jump::leaves] = scope().names[jump::returns];
  }
  return unless_left([&] { return execute(otherwise); });
}

Interpreter::Flow Interpreter::execute(const syntax::For& statement) {
  const Location at = frame().at;
  const std::vector<std::string> targets = syntax::check_target(*statement.target);
  Object iterable;
  if (const auto* made = std::get_if<syntax::Call>(&statement.iterable->node);
      made != nullptr && made->keywords.empty()) {
    const Object callee = evaluate(*made->callee);
    const Arguments arguments{evaluate(made->positional)};
    move_to(statement.iterable->location);
    if (const std::optional<Objects> range = device_range(tracer_, callee, arguments.positional)) {
      LoopBody loop =
          count_on_device(tracer_, scope(), *range, at, [&](const Object& i) { assign(*statement.target, i); });
      loop.assigned.insert(targets.begin(), targets.end());
      move_to(at);
      return *roll_loop(std::move(loop), statement.body, nullptr, statement.otherwise);
    }
    iterable = call(callee, arguments);
  } else {
    iterable = evaluate(*statement.iterable);
  }
  move_to(statement.iterable->location);
  if (iterable.is<Message>()) iterable = make_list(items_of(tracer_, iterable));
  const auto* sequence = iterable.get<Sequence>();
  const Items items = sequence != nullptr ? Items() : lazy_items(tracer_, iterable);
  const std::optional<int64_t> trips = sequence != nullptr ? std::ssize(*sequence->items) : items.length.constant();

  const bool is_short = trips && *trips <= short_loop && *trips * unrolled_trips_ <= short_nest;
  if (!trips || (sequence == nullptr && !is_short && may_roll())) {
    std::optional<Flow> flow;
    move_to(at);
    tracer_.counting(items.length, [&](const Size& counter) {
      const LoopBody loop{{.trips = items.length, .counter = counter}, {}, {targets.begin(), targets.end()}, [&] {
                            assign(*statement.target, (*items.at)(counter));
                          }};
      const auto roll = [&] { flow = roll_loop(loop, statement.body, nullptr, statement.otherwise); };
      // What cannot be a region may yet be unrolled.
      trips ? void(attempt<Error>(roll)) : roll();
    });
    if (flow) return *flow;
  }

  if (sequence == nullptr) check_sequence_length(*trips);
  const int64_t outer =
      std::exchange(unrolled_trips_, std::min(unrolled_trips_ * std::max<int64_t>(*trips, 1), short_nest + 1));
  const Finally restore([&] { unrolled_trips_ = outer; });
  // As in Python, a list may grow and a tensor's elements may change on the way.
  return unroll(statement.body, [&](int64_t trip) -> std::optional<Flow> {
    if (trip >= (sequence != nullptr ? std::ssize(*sequence->items) : *trips)) return execute(statement.otherwise);
    assign(*statement.target, sequence != nullptr ? Object((*sequence->items)[trip]) : (*items.at)(trip));
    return std::nullopt;
  });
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
  // What cannot be rehearsed cannot be a region either.
  return !attempt<Error>([&] { rehearse(tracer_, scope(), try_out); }) || ends;
}

Interpreter::Flow Interpreter::execute(const syntax::While& statement) {
  const Location at = frame().at;
  const auto roll = [&](Value starts) {
    move_to(at);
    return *roll_loop({.starts = starts, .trip = [] {}}, statement.body, statement.condition.get(),
                      statement.otherwise);
  };
  Value goes_on = test(*statement.condition);
  if (known_truth(goes_on) == true && may_roll() && !is_decided_now(statement)) {
    Flow flow{};
    if (attempt<Error>([&] { flow = roll(goes_on); })) return flow;
  }
  // The first trips may be what gives the names their types.
  const int outer_branches = tracer_.open_regions();
  return unroll(statement.body, [&](int64_t trip) -> std::optional<Flow> {
    if (trip > 0) goes_on = test(*statement.condition);
    if (known_truth(goes_on) == false) return execute(statement.otherwise);
    return known_truth(goes_on) && tracer_.open_regions() == outer_branches ? std::nullopt
                                                                            : std::optional(roll(goes_on));
  });
}

// The library's loops are meant to be fused, and a file's constants must be known.
bool Interpreter::may_roll() { return !frame().at.source->is_library && scope().function != nullptr; }

Object Interpreter::choose(const Object& condition, const Location& at, const std::function<Object()>& if_true,
                           const std::function<Object()>& if_false) {
  move_to(at);
  const Value holds = tracer_.condition(condition);
  if (const std::optional<bool> known = known_truth(holds)) return *known ? if_true() : if_false();
  // To compute both sides is simplest, but the side that is not taken could spoil a derivative with NaN.
  if (!tracer_.differentiates() || at.source->is_library) {
    Object chosen;
    const auto both = [&] {
      const Value fails = tracer_.value(unary(tracer_, syntax::Operator::Not, Number{holds}));
      const Object a = tracer_.guarded(holds, if_true);
      const Object b = tracer_.guarded(fails, if_false);
      move_to(at);
      chosen = select(tracer_, holds, a, b);
    };
    if (attempt<NeedsBranch>(both)) return chosen;
  }
  const auto giving = [&](const std::function<Object()>& side) {
    return [&] {
      Object value = side();
      scope().names[chosen_name] = std::move(value);
      return Flow::Next;
    };
  };
  branch(holds, giving(if_true), giving(if_false));
  const Finally forget([&] { scope().names.erase(chosen_name); });
  return *find_name(scope(), chosen_name);
}

}  // namespace ingot::frontend
