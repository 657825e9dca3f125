#include "codegen/lower/reducer.h"

#include <algorithm>

#include "codegen/lower/arithmetic.h"
#include "ir/fold.h"

namespace ingot::codegen {
namespace {

// The first NaN wins, and of equals the first.
State first_extreme(Op extreme, DType dtype, const State& a, const State& b, Processor processor) {
  const auto beats = [&](Expr x, Expr y) {
    if (extreme == Op::Maximum) std::swap(x, y);
    return lower_elementwise(Op::Less, DType::Bool, std::vector<Number>{{dtype, {x}}, {dtype, {y}}}, processor).real();
  };
  const auto is_better = [&](Expr x, Expr y) {
    return is_float(dtype) ? beats(x, y) | (is_nan(x) & ~is_nan(y)) : beats(x, y);
  };
  return select(is_better(b[0], a[0]) | (~is_better(a[0], b[0]) & (b[1] < a[1])), b, a);
}

// From 16 bits or fewer to 64.
bool is_widened_integer(const TileProgram& program, int number) {
  const TileOp& op = program.ops[number];
  if (op.kind != TileOp::Kind::Map || op.op != Op::Cast || !is_integer(op.dtype)) return false;
  const DType source = program.ops[op.operands[0]].dtype;
  return byte_size(op.dtype) == 8 && byte_size(source) <= 2 && !is_inexact(source);
}

}  // namespace

Reducer::Reducer(const Registers::Setting& setting, int op)
    : builder_(&setting.parameters.builder()),
      op_(&setting.program.ops[op]),
      combiner_(op_->op),
      dtype_(setting.program.ops[op_->operands[0]].dtype),
      position_dtype_(setting.parameters.index_dtype()),
      processor_(setting.processor),
      sums_narrow_integers_(combiner_ == Op::Add && is_widened_integer(setting.program, op_->operands[0])) {}

Reducer Reducer::combining(DType dtype) const {
  Reducer other = *this;
  other.dtype_ = dtype;
  return other;
}

StateArray::StateArray(State like, const std::function<Expr(DType)>& allocate) : like_(std::move(like)) {
  for (const Expr part : like_) arrays_.push_back(allocate(stored_dtype(part.dtype())));
}

StateArray StateArray::in_scratch(const Reducer& reducer, KernelParameters& parameters, const Size& count) {
  return {reducer.identity(), [&](DType element) { return parameters.scratch(element, count); }};
}

StateArray StateArray::local(const Reducer& reducer, const std::string& name, int64_t count) {
  return {reducer.identity(),
          [&](DType element) { return reducer.identity()[0].builder().array(name, element, count); }};
}

State StateArray::load(Expr index, scalar::Flags flags) const {
  State state = like_;
  for (size_t part = 0; part < state.size(); ++part)
    state[part] = convert(index.builder().load(arrays_[part], index, flags), like_[part].dtype());
  return state;
}

void StateArray::store(Expr index, const State& state) const {
  for (size_t part = 0; part < state.size(); ++part)
    index.builder().store(arrays_[part], index, {convert(state[part], arrays_[part].dtype())});
}

Reducer Reducer::widened() const {
  const bool is_float_sum = combiner_ == Op::Add && is_inexact(dtype_);
  return combining(is_float_sum ? python_dtype(dtype_) : dtype_);
}

Reducer Reducer::centred(const CentredSum& sum) const {
  Reducer other = *this;
  other.centred_ = sum;
  return other;
}

State Reducer::adopt(State state) const {
  for (int part = 0; part < part_count(dtype_); ++part) state[part] = convert(state[part], held_dtype(dtype_));
  if (op_->kind == TileOp::Kind::ArgReduce) state[1] = convert(state[1], position_dtype_);
  return state;
}

State Reducer::identity() const {
  if (centred_) return centred_->identity(*builder_);
  // A running sum starts with its first element, which may be -0.
  const bool keeps_sign = op_->kind == TileOp::Kind::Scan && combiner_ == Op::Add && is_inexact(dtype_);
  State state =
      make_constant(*builder_, keeps_sign ? std::complex(-0.0, -0.0) : identity_of(combiner_, dtype_), dtype_).parts;
  if (op_->kind == TileOp::Kind::ArgReduce)
    state.push_back(builder_->constant(highest(position_dtype_), position_dtype_));
  return state;
}

State Reducer::operands_at(const Registers& registers, int point) const {
  State state;
  for (const int operand : op_->operands)
    for (const Expr part : registers.at(operand, point).parts) state.push_back(part);
  return adopt(std::move(state));
}

// In a scan, what lies beyond the end comes after every result.
Expr Reducer::is_term(const Registers& registers, int point) const {
  if (op_->kind == TileOp::Kind::Scan) return builder_->truth(true);
  return op_->kind == TileOp::Kind::Total ? registers.exists(point) : registers.is_term(point);
}

State Reducer::of(const Registers& registers, int point) const {
  return select(is_term(registers, point), operands_at(registers, point), identity());
}

State Reducer::add(const State& total, const Registers& registers, std::span<const int> points) const {
  if (centred_) return centred_->add(total, registers, points);
  // The many points in a packet of narrow elements share a test. Positions are better found among all points.
  constexpr int many_points = 8;
  const bool takes_packets = registers.width() >= many_points && std::ssize(points) == registers.size() &&
                             op_->kind != TileOp::Kind::ArgReduce;
  const size_t together = takes_packets ? registers.width() : 1;
  std::vector<State> states;
  for (size_t first = 0; first < points.size(); first += together) {
    std::vector<State> packet;
    for (const int point : points.subspan(first, together)) packet.push_back(operands_at(registers, point));
    states.push_back(select(is_term(registers, points[first]), combine_all(packet), identity()));
  }
  return combine(total, combine_all(states));
}

State Reducer::combine_all(const std::vector<State>& states) const {
  if (processor_ == Processor::Gpu && states.size() > 2) {
    if (op_->kind == TileOp::Kind::ArgReduce) return first_extreme_of(states);
    if (sums_narrow_integers_) return narrow_sum_of(states);
  }
  return in_pairs(states, [&](const State& a, const State& b) { return combine(a, b); });
}

// Finding the extreme first and its position then takes half the instructions of comparing pairs.
State Reducer::first_extreme_of(const std::vector<State>& states) const {
  std::vector<Number> values(states.size());
  std::ranges::transform(states, values.begin(), [&](const State& state) { return Number{dtype_, {state[0]}}; });
  const Expr extreme = in_pairs(values, [&](const Number& a, const Number& b) {
                         return lower_elementwise(combiner_, dtype_, std::vector{a, b}, processor_);
                       }).real();
  std::vector<Expr> positions(states.size());
  std::ranges::transform(states, positions.begin(), [&](const State& state) {
    const Expr is_extreme = equal(state[0], extreme) | (is_float(dtype_) ? is_nan(state[0]) : builder_->truth(false));
    return select(is_extreme, state[1], identity()[1]);
  });
  return {extreme, in_pairs(positions, [](Expr a, Expr b) { return minimum(a, b); })};
}

// A thread's few terms cannot overflow 32 bits.
State Reducer::narrow_sum_of(const std::vector<State>& states) const {
  std::vector<Expr> terms(states.size());
  std::ranges::transform(states, terms.begin(), [](const State& state) { return convert(state[0], DType::I32); });
  return {convert(in_pairs(terms, [](Expr a, Expr b) { return a + b; }), dtype_)};
}

State Reducer::combine(const State& earlier, const State& later) const {
  if (centred_) return centred_->combine(earlier, later);
  if (op_->kind == TileOp::Kind::ArgReduce) return first_extreme(combiner_, dtype_, earlier, later, processor_);
  const bool is_by_parts =
      is_inexact(dtype_) && (combiner_ == Op::Add || (combiner_ == Op::Multiply && is_float(dtype_)));
  if (!is_by_parts)
    return lower_elementwise(combiner_, dtype_, std::vector<Number>{{dtype_, earlier}, {dtype_, later}}, processor_)
        .parts;
  State state = earlier;
  for (size_t i = 0; i < state.size(); ++i)
    state[i] = binary(combiner_ == Op::Add ? scalar::Code::Add : scalar::Code::Multiply, earlier[i], later[i],
                      {.any_order = op_->kind != TileOp::Kind::Scan});
  return state;
}

Number Reducer::result(const State& state) const {
  if (op_->kind == TileOp::Kind::ArgReduce) return {DType::I64, {convert(state[1], DType::I64)}};
  return {op_->dtype, combining(op_->dtype).adopt(state)};
}

std::vector<Number> Reducer::results(const std::vector<State>& states) const {
  std::vector<Number> numbers;
  numbers.reserve(states.size());
  for (const State& state : states) numbers.push_back(result(state));
  return numbers;
}

}  // namespace ingot::codegen
