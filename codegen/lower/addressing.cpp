#include "codegen/lower/addressing.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "ir/index_map.h"

namespace ingot::codegen {
namespace {

std::vector<Size*> expressions_of(TileProgram& program) {
  std::vector<Size*> expressions;
  for (TileOp& op : program.ops) {
    for (Size& index : op.index) expressions.push_back(&index);
    if (op.guard.varies()) expressions.push_back(&op.guard);
  }
  for (TileStore& store : program.stores) {
    expressions.push_back(store.index.data());
    if (store.guard.varies()) expressions.push_back(&store.guard);
  }
  return expressions;
}

bool try_merge(TileProgram& program, size_t outer_position, size_t inner_position) {
  const TileAxis outer = program.axes[outer_position];
  TileAxis& inner = program.axes[inner_position];
  const std::vector<Size*> expressions = expressions_of(program);
  for (const Size* expression : expressions) {
    const std::optional<Size> long_step = stride_along(*expression, outer.index);
    const std::optional<Size> short_step = stride_along(*expression, inner.index);
    if (!long_step || !short_step || *long_step != *short_step * inner.extent()) return false;
  }
  const Size merged = Size::index(outer.index.atom()->name + inner.index.atom()->name, outer.extent() * inner.extent());
  for (Size* expression : expressions)
    *expression = substitute(*expression, Index{outer.index, inner.index}, Index{0, merged});
  inner.index = merged;
  program.axes.erase(program.axes.begin() + static_cast<ptrdiff_t>(outer_position));
  return true;
}

bool is_turned(Strides strides) { return strides == Strides::ColumnMajor || strides == Strides::ChannelsLast; }

// From the outermost in memory to the innermost.
std::vector<size_t> stored_axes(size_t rank, Strides strides) {
  if (strides == Strides::ChannelsLast && rank == 4) return {0, 2, 3, 1};
  std::vector<size_t> axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  if (is_turned(strides)) std::swap(axes[rank - 1], axes[rank - 2]);
  return axes;
}

std::vector<Size> assumed_strides(const Buffer& buffer, Strides strides) {
  std::vector<Size> assumed = buffer.strides();
  if (strides == Strides::Any) return assumed;
  if (!is_matrix_parameter(buffer)) return dense_strides(buffer.shape);
  const std::vector<size_t> axes = stored_axes(assumed.size(), strides);
  Size step = 1;
  for (const size_t axis : axes | std::views::reverse) {
    assumed[axis] = step;
    step = strides == Strides::Pitched && axis == axes.back() ? assumed[axis - 1] : step * buffer.shape[axis];
  }
  return assumed;
}

// How far apart the ends of a buffer are, in the parts of its numbers.
Size reach_of(const Buffer& buffer) {
  const std::vector<Size> strides = buffer.strides();
  Size reach = 1;
  for (size_t axis = 0; axis < strides.size(); ++axis)
    reach = reach + max(strides[axis], -strides[axis]) * (buffer.shape[axis] - 1);
  return reach * part_count(buffer.dtype);
}

}  // namespace

bool is_matrix_parameter(const Buffer& buffer) {
  const Shape& shape = buffer.shape;
  return buffer.storage == Buffer::Storage::Parameter && shape.size() >= 2 && shape.rbegin()[0] != 1 &&
         shape.rbegin()[1] != 1;
}

bool gains_from_pitches(const TileProgram& program, std::span<const Buffer> buffers) {
  const auto is_given = [&](const auto& access) { return is_matrix_parameter(buffers[access.buffer]); };
  const auto loads_one = [&](const TileOp& op) { return op.kind == TileOp::Kind::Load && is_given(op); };
  return program.axes.size() > 1 &&
         (std::ranges::any_of(program.ops, loads_one) || std::ranges::any_of(program.stores, is_given));
}

bool gains_from_column_major(const TileProgram& program, std::span<const Buffer> buffers) {
  const auto is_in_the_way = [&](const TileStore& store) { return is_matrix_parameter(buffers[store.buffer]); };
  return gains_from_pitches(program, buffers) && std::ranges::none_of(program.stores, is_in_the_way);
}

bool gains_from_channels_last(const TileProgram& program, std::span<const Buffer> buffers) {
  const auto loads_images = [&](const TileOp& op) {
    return op.kind == TileOp::Kind::Load && is_matrix_parameter(buffers[op.buffer]) && op.index.size() == 4;
  };
  return gains_from_column_major(program, buffers) && std::ranges::any_of(program.ops, loads_images);
}

bool reads_matrix_along(const TileProgram& program, std::span<const Buffer> buffers, const TileAxis& axis) {
  return std::ranges::any_of(program.ops, [&](const TileOp& op) {
    return op.kind == TileOp::Kind::Load && is_matrix_parameter(buffers[op.buffer]) &&
           stride_along(op.index[0], axis.index) == Size(1);
  });
}

std::vector<int> loads_for_each_point(const TileProgram& program) {
  std::vector<int> loads;
  for (int op = 0; op < std::ssize(program.ops); ++op) {
    const auto is_spanned = [&](const TileAxis& axis) { return program.varies_along(op, axis.index); };
    if (program.ops[op].kind == TileOp::Kind::Load && program.ops[op].phase == 0 &&
        std::ranges::all_of(program.axes, is_spanned))
      loads.push_back(op);
  }
  return loads;
}

std::vector<int> independent_loads_for_each_point(const TileProgram& program) {
  std::vector<int> loads = loads_for_each_point(program);
  std::erase_if(loads, [&](int op) { return !program.ops[op].operands.empty(); });
  return loads;
}

bool runs_along(const TileProgram& program, const Size& offset, const Size& axis) {
  const auto is_gathered_along = [&](const Size& variable) {
    for (int op = 0; op < std::ssize(program.ops); ++op)
      if (program.ops[op].kind == TileOp::Kind::Bind && program.ops[op].index[0] == variable)
        return program.varies_along(op, axis);
    return false;
  };
  return std::ranges::any_of(offset.terms(), [&](const Term& term) {
    if (std::abs(term.coefficient) != 1 || term.factors.size() != 1) return false;
    // The i of i * (m + 1) is no step of 1.
    const auto has_it = [&](const Term& other) {
      return std::ranges::any_of(other.factors,
                                 [&](const AtomPtr& factor) { return Size(factor) == Size(term.factors[0]); });
    };
    if (std::ranges::count_if(offset.terms(), has_it) > 1) return false;
    const Atom& atom = *term.factors[0];
    if (atom.kind == Atom::Kind::Index)
      return Size(term.factors[0]) == axis || is_gathered_along(Size(term.factors[0]));
    return atom.kind != Atom::Kind::Quotient &&
           std::ranges::any_of(atom.operands, [&](const Size& inner) { return runs_along(program, inner, axis); });
  });
}

bool is_stored_for_each_point(const TileProgram& program, const TileStore& store) {
  return std::ranges::all_of(program.axes,
                             [&](const TileAxis& axis) { return depends_on(store.index[0], axis.index); });
}

std::vector<Size> offsets_for_each_point(const TileProgram& program) {
  std::vector<Size> offsets;
  for (const int op : loads_for_each_point(program)) offsets.push_back(program.ops[op].index[0]);
  for (const TileStore& store : program.stores)
    if (is_stored_for_each_point(program, store)) offsets.push_back(store.index[0]);
  return offsets;
}

TileProgram addressed(TileProgram program, std::span<const Buffer> buffers, Strides strides,
                      Requirements& requirements) {
  std::set<int> limited;
  const auto address = [&](int number, Index& index) {
    const std::vector<Size> assumed = assumed_strides(buffers[number], strides);
    requirements.strided(buffers[number], assumed);
    if (strides >= Strides::Pitched && buffers[number].storage == Buffer::Storage::Parameter &&
        limited.insert(number).second)
      program.index_limits.push_back(reach_of(buffers[number]));
    index = {offset_of(index, assumed)};
  };
  for (TileOp& op : program.ops)
    if (op.kind == TileOp::Kind::Load) address(op.buffer, op.index);
  for (TileStore& store : program.stores) address(store.buffer, store.index);

  // A reduction reads more than it writes, so its axes follow what it reads.
  if (is_turned(strides) && program.passes_over_row() > 0)
    std::ranges::stable_partition(program.axes,
                                  [&](const TileAxis& axis) { return !reads_matrix_along(program, buffers, axis); });

  for (size_t outer = 0; outer < program.axes.size();) {
    const auto rest = std::span(program.axes).subspan(outer + 1);
    const auto inner = std::ranges::find(rest, program.axes[outer].role, &TileAxis::role);
    if (inner == rest.end() || !try_merge(program, outer, outer + 1 + (inner - rest.begin()))) ++outer;
  }
  return program;
}

std::vector<Expr> coordinates_at(Expr position, std::span<const TileAxis> axes, KernelParameters& parameters) {
  std::vector<Expr> coordinates(axes.size());
  for (size_t axis = axes.size(); axis-- > 1;) {
    const Digits digits = parameters.digits(position, axes[axis].extent());
    coordinates[axis] = digits.fast;
    position = digits.slow;
  }
  if (!axes.empty()) coordinates[0] = position;
  return coordinates;
}

}  // namespace ingot::codegen
