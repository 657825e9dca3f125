// The primitives that move elements by indices, or find such indices. The library wraps, checks and broadcasts for
// them.
#include <algorithm>

#include "compiler/frontend/index_range.h"
#include "compiler/frontend/primitive.h"
#include "compiler/frontend/subscript.h"
#include "compiler/frontend/window.h"
#include "ir/build.h"
#include "ir/index_map.h"

namespace ingot::frontend {
namespace {

bool is_among(DType dtype, std::initializer_list<DType> dtypes) { return std::ranges::count(dtypes, dtype) > 0; }

int moving_axis(const Call& call, size_t argument, Value x, Value index) {
  const int64_t axis = call.tracer.integer(call.arguments[argument]);
  if (!can_index(index.shape(), x.shape(), axis) || index.dtype() != DType::I64)
    throw Error("{} cannot index {} along axis {}", index.type(), x.type(), axis);
  return static_cast<int>(axis);
}

Object gathered(const Call& call) {
  const Value x = call.value(0);
  const Value index = call.value(1);
  return Tensor(gather(x, index, moving_axis(call, 2, x, index)));
}

Object searched(const Call& call) {
  const Value sorted = call.value(0);
  const Value values = call.tracer.value(call.arguments[1]);  // a Python number stays one
  if (sorted.rank() != 1 || is_complex(sorted.dtype()) || is_complex(values.dtype()))
    throw Error("cannot search {} for {}", sorted.type(), values.type());
  return Tensor::computed(search(call.flag(2) ? Op::LessEqual : Op::Less, sorted, values));
}

Object scattered(const Call& call) {
  using enum DType;
  const Op combiner = find_op(to_text(call.arguments[0])) == Op::Copy ? Op::Copy : call.combiner(0);
  const Value x = call.value(1);
  const Value index = call.value(2);
  const Value values = call.value(3);
  const bool is_atomic = combiner == Op::Add ? is_among(x.dtype(), {I32, I64, F32, F64, C64, C128})
                                             : combiner == Op::Maximum && x.dtype() == I64;
  if ((!is_atomic && combiner != Op::Copy) || values.dtype() != x.dtype() || values.shape() != index.shape())
    throw Error("cannot scatter {} into {} with {}", values.type(), x.type(), combiner);
  return Tensor(scatter(combiner, cast(x, x.dtype()), index, cast(values, x.dtype()), moving_axis(call, 4, x, index)));
}

Object is_in_place(const Call& call) {
  return call.tracer.truth(stays_in_place(call.tracer.function(), call.value(0)));
}

Object sorted(const Call& call) {
  using enum DType;
  const Value keys = call.value(0);
  if (keys.rank() == 0 || !is_among(keys.dtype(), {I32, I64, U32, U64, F32, F64}))
    throw Error("cannot sort {}", keys.type());
  return Tensor(keys.graph().add({Op::Argsort, {cast(keys, keys.type().evaluated_dtype())}, {I64, keys.shape()}}));
}

// Indices into an axis of a size, as i64 counted from its start, and which of them are in range: None if all must be.
Object resolved(const Call& call) {
  const Value index = call.value(0);
  if (!is_integer(index.dtype())) throw Error("an index needs integers, not {}", index.type());
  const Size extent = call.tracer.size(call.arguments[1]);
  const Message axis = "an axis of size " + Message::of(extent);
  const Positions positions = resolve_positions(call.tracer, index, extent, axis);
  return make_tuple({Tensor(positions.value), positions.is_valid ? Object(Tensor(positions.is_valid)) : None()});
}

// The view under the basic parts of an index, the first axis that the integer arrays take, and those.
Object split_index(const Call& call) {
  if (!call.arguments[0].is<Tensor>()) throw Error("a tensor is needed here, not {}", describe(call.arguments[0]));
  const Indexed indexed = apply_basic_indices(call.tracer, call.tensor(0), call.arguments[1]);
  return make_tuple({indexed.view, call.tracer.number(Size(indexed.axis)),
                     make_tuple(indexed.is_masked ? Objects() : indexed.arrays)});
}

constexpr auto primitives = std::to_array<Primitive>({
    {"gather", 3, gathered},
    {"scatter", 5, scattered},
    {"stays_in_place", 1, is_in_place},
    {"search", 3, searched},
    {"argsort", 1, sorted},
    {"resolve", 2, resolved},
    {"split_index", 2, split_index},
});

}  // namespace

std::span<const Primitive> gather_primitives() { return primitives; }

}  // namespace ingot::frontend
