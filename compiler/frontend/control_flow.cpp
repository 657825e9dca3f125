// Branches and jumps. What is known now is decided now; the rest becomes regions.
#include <algorithm>
#include <ranges>

#include "compiler/frontend/finally.h"
#include "compiler/frontend/interpreter.h"
#include "compiler/frontend/merge.h"
#include "compiler/frontend/operators.h"

namespace ingot::frontend {
namespace {

const std::string chosen_name = "<chosen>";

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

Interpreter::Flow Interpreter::branch(Value condition, const Arm& if_true, const Arm& if_false) {
  if (const std::optional<bool> known = known_truth(condition)) return *known ? if_true() : if_false();
  const Location at = frame().at;
  std::array<Flow, 2> flows{};
  std::array<Snapshot, 2> sides;
  Variables variables(scope());
  for (const int side : {0, 1}) {
    move_to(at);
    sides[side] = rehearse(tracer_, variables, [&] { note_jump(flows[side] = side == 0 ? if_true() : if_false()); });
    if (flows[side] == Flow::Return)
      std::erase_if(sides[side].names,
                    [](const auto& entry) { return !entry.first.starts_with('<') && !is_list_item(entry.first); });
  }
  for (const std::string& name : std::views::keys(sides[1].names))
    if (is_list_item(name)) sides[0].names.try_emplace(name, tracer_, *variables.find(name));
  for (const int side : {0, 1})
    for (const std::string& flag : jump::flags)
      if (sides[1 - side].names.contains(flag)) sides[side].names.try_emplace(flag, tracer_, tracer_.truth(false));
  if (flows[0] != Flow::Return && flows[1] != Flow::Return) flag_assignments(tracer_, sides);
  move_to(at);
  forget_jumps();
  merge(tracer_, variables, condition, sides[0], sides[1]);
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
    take_step();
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
