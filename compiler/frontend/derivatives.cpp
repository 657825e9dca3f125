// The primitives that mark derivatives for the pass that works them out. The library deals with tuples and argnums.
#include "compiler/frontend/primitive.h"
#include "ir/build.h"

namespace ingot::frontend {
namespace {

// A Python number becomes a tensor of the default type.
Value data(Tracer& tracer, const Object& object) {
  const Value x = tracer.tensor(object).read();
  return cast(x, x.dtype());
}

Object variable(const Call& call) {
  const Value x = data(call.tracer, call.arguments[0]);
  if (!is_inexact(x.dtype())) throw Error("a derivative is taken by floats or complex numbers, not by {}", x.type());
  return Tensor::computed(call.tracer.variable(x));
}

// A list, a tuple or a named tuple like the first argument, with the items of the second.
Object with_items(const Call& call) {
  const auto* model = call.arguments[0].get<Sequence>();
  if (model == nullptr) throw Error("this is no tuple or list");
  return Sequence{std::make_shared<Objects>(items_of(call.tracer, call.arguments[1])), model->is_list, model->fields};
}

Object frozen(const Call& call) {
  const Value x = call.tracer.value(call.arguments[0]);
  if (!is_inexact(x.dtype()) || call.tracer.is_immediate(x)) return call.arguments[0];
  return make_result(x.graph().add({Op::Frozen, {x}, x.type()}));
}

// Takes the variables, the results and the seeds.
Object derivative(const Call& call, Op op) {
  Tracer& tracer = call.tracer;
  std::vector<Value> variables;
  std::vector<Value> results;
  for (const Object& item : items_of(tracer, call.arguments[0])) variables.push_back(tracer.value(item));
  for (const Object& item : items_of(tracer, call.arguments[1])) results.push_back(data(tracer, item));
  const std::vector<Value>& seeded = op == Op::Jvp ? variables : results;
  const Objects seeds = items_of(tracer, call.arguments[2]);
  const char* word = op == Op::Jvp ? "tangent" : "cotangent";
  if (seeds.size() != seeded.size()) throw Error("{} {}s are needed, but got {}", seeded.size(), word, seeds.size());

  Node node{op,
            variables,
            {DType::Bool},
            {.parameter = static_cast<int>(variables.size()), .parts = types_of(op == Op::Jvp ? results : variables)}};
  node.operands.insert(node.operands.end(), results.begin(), results.end());
  for (size_t i = 0; i < seeds.size(); ++i) {
    const Value seed = tracer.value(seeds[i]);
    const Message message = Message::plain(text("the {} of {} cannot be {}", word, seeded[i].type(), seed.type()));
    if (seed.rank() != seeded[i].rank() || (is_complex(seed.dtype()) && !is_complex(seeded[i].dtype())))
      throw Error("{}", message);
    for (int axis = 0; axis < seed.rank(); ++axis) tracer.agree(seed.shape()[axis], seeded[i].shape()[axis], message);
    node.operands.push_back(tracer.broadcast_to(tracer.convert(seed, seeded[i].dtype()), seeded[i].shape(), message));
  }
  for (const Value marked : variables)
    if (marked.op() != Op::Variable) throw Error("this is no variable of a derivative");
  const Value all = tracer.graph().add(std::move(node));
  Objects found;
  for (int number = 1; number <= std::ssize(all.attributes().parts); ++number)
    found.emplace_back(Tensor::computed(part(all, number)));
  return make_list(std::move(found));
}

constexpr auto primitives = std::to_array<Primitive>({
    {"variable", 1, variable},
    {"differentiates", 0, [](const Call& c) -> Object { return c.tracer.truth(c.tracer.differentiates()); }},
    {"with_items", 2, with_items},
    {"stop_gradient", 1, frozen},
    {"push_forward", 3, [](const Call& c) { return derivative(c, Op::Jvp); }},
    {"pull_back", 3, [](const Call& c) { return derivative(c, Op::Vjp); }},
});

}  // namespace

std::span<const Primitive> derivative_primitives() { return primitives; }

}  // namespace ingot::frontend
