#include "codegen/cuda/carried.h"

namespace ingot::codegen::cuda {
namespace {

std::vector<State> parts_of(const std::vector<Number>& numbers) {
  std::vector<State> states;
  states.reserve(numbers.size());
  for (const Number& number : numbers) states.push_back(number.parts);
  return states;
}

}  // namespace

Carried::Carried(Builder& builder, const std::vector<Number>& first)
    : dtype_(first[0].dtype), variables_(builder, parts_of(first), "carried") {}

std::vector<Number> Carried::get() const {
  std::vector<Number> numbers;
  for (State& parts : variables_.get()) numbers.push_back({dtype_, std::move(parts)});
  return numbers;
}

void Carried::set(const std::vector<Number>& next) const {
  std::vector<State> states = parts_of(next);
  for (State& state : states) state[0] = rounded(state[0], dtype_, Processor::Gpu);
  variables_.set(states);
}

}  // namespace ingot::codegen::cuda
