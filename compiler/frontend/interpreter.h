// Runs a graph file at compile time. What it does to tensors ends up in the tracer's graph.
#pragma once

#include <deque>

#include "compiler/frontend/files.h"
#include "compiler/frontend/tracer.h"

namespace ingot::frontend {

class MaskedReads;

struct LoopBody;

// A name has no value yet, which in a loop an earlier trip may give it.
struct Unassigned : Error {
  explicit Unassigned(Error error) : Error(std::move(error)) {}
};

class Interpreter {
 public:
  Interpreter(Files& files, DType default_float, int64_t most_steps);

  Tracer& tracer() { return tracer_; }
  Files& files() { return files_; }

  // Executes a file's top level and returns its names.
  Scope& run_file(const syntax::File& file);
  Object evaluate_in(Scope& scope, const syntax::Expression& expression);
  Object call(const Object& callee, const Arguments& arguments);
  // Runs the body of a function whose parameters `locals` already holds.
  Object run_body(const Closure& closure, Names locals);
  Object attribute(const Object& object, const std::string& name);
  // A scope that lives as long as the interpreter.
  Scope& new_scope(Scope* parent = nullptr);
  std::optional<Object> find_name(const Scope& scope, std::string_view name);

  // New nodes and errors belong to this construct until the next call.
  void move_to(const Location& location);
  // Where the function that ended last did so.
  const Location& last_exit() const { return last_exit_; }
  // Puts an error at the innermost construct of the user's that was running when it was thrown, with callers as notes.
  Error locate(Error error) const;

 private:
  enum class Flow : uint8_t { Next, Continue, Break, Return };  // each jumps further than the one before
  using Arm = std::function<Flow()>;
  using Start = std::function<std::optional<Flow>(int64_t trip)>;

  // Frames are not popped while an error unwinds, so that `locate` can read them.
  struct Frame {
    Scope* scope;
    Location at;
    Object result;
  };

  Frame& frame() { return frames_.back(); }
  Scope& scope() { return *frame().scope; }
  void push_frame(Scope& scope, const Location& at);
  void pop_frame();
  void take_step();

  // modules.cpp
  std::optional<Namespace> find_module(const std::string& dotted_name);
  Namespace import_module(const std::string& dotted_name);
  Object module_attribute(const Namespace& space, const std::string& name);
  Flow execute(const syntax::Import& import);
  Flow execute(const syntax::ImportFrom& import);

  // indexing.cpp
  Object read_item(const Object& container, const Object& index);
  void write_item(const Object& container, const Object& index, const Object& item);

  // calls.cpp
  Object define(const syntax::Function& function);
  Object call_closure(const Closure& closure, const Arguments& arguments);
  Object evaluate(const syntax::Call& call, const Location& at);

  // control_flow.cpp
  Flow execute(std::span<const syntax::Statement> statements);
  Flow execute(const syntax::If& statement);
  Object choose(const Object& condition, const Location& at, const std::function<Object()>& if_true,
                const std::function<Object()>& if_false);
  Value test(const syntax::Expression& condition);
  Flow branch(Value condition, const Arm& if_true, const Arm& if_false);
  Value pending(const std::string& flag);
  void note_jump(Flow flow);
  void forget_jumps();
  Flow resume_return();
  // Says whether the work went through. If not, the interpreter is back where it was.
  template <class Failure>
  bool attempt(const std::function<void()>& work);

  // loops.cpp
  struct Loop;
  Flow execute(const syntax::For& statement);
  Flow execute(const syntax::While& statement);
  Flow go_through(const Loop& loop, const Items& items);
  Flow go_through(const Loop& loop, const Objects& device_range);
  Flow repeat_while(const Loop& loop, Value starts);
  Flow unroll(const syntax::Block& body, const Start& start, int64_t trip = 0);
  Flow unroll(const Loop& loop, int64_t trips, const std::function<std::optional<Object>(int64_t)>& item);
  Flow peel(const Loop& loop, Value has_trip, const std::function<void()>& start,
            const std::function<Flow(const Loop&)>& rest);
  bool try_before_peeling(const Loop& loop, const std::function<void()>& roll);
  LoopBody whole_body(const Loop& loop, LoopBody body);
  bool roll_loop(const Loop& loop, const LoopBody& start);
  bool roll_progressing(const Loop& loop, const LoopBody& start);
  Flow after_region(const Loop& loop);
  Flow unless_left(const Arm& rest);
  bool may_roll();
  bool is_decided_now(const syntax::While& statement);

  // statements.cpp
  Flow execute(const syntax::Evaluate& statement);
  Flow execute(const syntax::Assign& statement);
  Flow execute(const syntax::AugmentedAssign& statement);
  Flow execute(const syntax::Return& statement);
  Flow execute(const syntax::Assert& statement);
  Flow execute(const syntax::Define& statement);
  static Flow execute(const syntax::Break&) { return Flow::Break; }
  static Flow execute(const syntax::Continue&) { return Flow::Continue; }
  static Flow execute(const syntax::Pass&) { return Flow::Next; }
  void assign(const syntax::Expression& target, const Object& value);
  void unpack(const syntax::Expressions& targets, const Object& value);
  Object update_in_place(syntax::Operator op, const Object& target, const Object& operand);

  // expressions.cpp
  Object evaluate(const syntax::Expression& expression);
  Objects evaluate(const syntax::Expressions& expressions);
  Object evaluate(const syntax::Name& name, const Location& at);
  Object evaluate(const syntax::FormattedString& string, const Location& at);
  Object evaluate(const syntax::Unary& operation, const Location& at);
  Object evaluate(const syntax::Binary& operation, const Location& at);
  Object evaluate(const syntax::Comparison& comparison, const Location& at);
  Object evaluate(const syntax::Conditional& conditional, const Location& at);
  Object evaluate(const syntax::Attribute& access, const Location& at);
  Object evaluate(const syntax::Subscript& access, const Location& at);
  Object evaluate(const syntax::Slice& slice, const Location& at);
  Object evaluate(const syntax::Comprehension& comprehension, const Location& at);
  Object evaluate_atom(const syntax::Expression& expression);
  Object operate(syntax::Operator op, const Object& left, const Object& right);
  Object compare_from(const syntax::Comparison& comparison, size_t link, const Object& left, const Location& at);
  bool decide(const syntax::Expression& condition);
  void comprehend(const syntax::Comprehension& comprehension, size_t clause, Objects& items);

  Files& files_;
  Tracer tracer_;
  std::deque<Frame> frames_;
  std::vector<std::unique_ptr<Scope>> scopes_;
  Scope* builtins_ = nullptr;
  std::map<std::string, Scope*> modules_;
  MaskedReads* masked_reads_ = nullptr;
  Location last_exit_;
  int depth_ = 0;
  int64_t unrolled_trips_ = 1;  // of the loops that are being unrolled
};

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

}  // namespace ingot::frontend
