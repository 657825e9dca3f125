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

void Carried::set(const std::vector<Number>& next) const { variables_.set(parts_of(as_stored(next))); }

std::vector<Number> as_stored(std::vector<Number> numbers) {
  for (Number& number : numbers) number.parts[0] = rounded(number.real(), number.dtype, Processor::Gpu);
  return numbers;
}

}  // namespace ingot::codegen::cuda
