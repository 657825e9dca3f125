#include "codegen/lower/registers.h"

#include <algorithm>

#include "codegen/lower/arithmetic.h"
#include "codegen/lower/together.h"

namespace ingot::codegen {
namespace {

using Kind = TileOp::Kind;

// In the order of a sort, where NaN is last.
Expr comes_before(Op comparison, Expr a, Expr b) {
  if (a.dtype() == DType::Bool) return comparison == Op::Less ? ~a & b : ~a | b;
  if (!is_float(a.dtype())) return comparison == Op::Less ? a < b : a <= b;
  return comparison == Op::Less ? ~(b <= a) & ~is_nan(a) : (a <= b) | is_nan(b);
}

}  // namespace

bool is_packable(const TileProgram& program, const Size& offset, const Size& guard, int width) {
  if (width == 1) return true;
  const Size& last = program.axes.back().index;
  if (stride_along(offset, last) != Size(1) || depends_on(guard, last)) return false;
  for (int op = 0; op < std::ssize(program.ops); ++op)
    if (program.ops[op].kind == Kind::Bind &&
        (depends_on(offset, program.ops[op].index[0]) || depends_on(guard, program.ops[op].index[0])) &&
        program.varies_along(op, last))
      return false;
  // A term with no sizes in it, such as the 1 of x[1:], is off at every call.
  return std::ranges::all_of((offset - last).terms(), [&](const Term& term) {
    return term.coefficient % width == 0 ||
           !std::ranges::all_of(term.factors, [](const AtomPtr& atom) { return atom->varies; });
  });
}

Registers::Registers(const Setting& setting, std::vector<Packet> packets, int width, const Registers* per_row)
    : setting_(setting),
      packets_(std::move(packets)),
      width_(width),
      per_row_(per_row),
      values_(setting.program.ops.size()) {}

const Number& Registers::at(int op, int point) const {
  return is_elsewhere(op) ? per_row_->at(op, point % per_row_->size()) : values_[op].at(point);
}

Expr Registers::is_term(int point) const {
  const Packet& packet = packets_[point / width_];
  return packet.is_within_row ? packet.is_within_row : packet.exists;
}

SizeLowering Registers::sizes_at(int point) const {
  KernelParameters& parameters = setting_.parameters;
  const auto coordinate = [this, point](const Atom& index) {
    for (const auto& [axis, first] : packets_[point / width_].coordinates)
      if (axis.atom()->name == index.name)
        return width_ > 1 && axis == setting_.program.axes.back().index ? first + point % width_ : first;
    const std::vector<TileOp>& ops = setting_.program.ops;
    for (int op = 0; op < std::ssize(ops); ++op)
      if (ops[op].kind == Kind::Bind && ops[op].index[0].atom()->name == index.name) return at(op, point).real();
    bug("the index {} has no value here", index.name);
  };
  return {parameters.builder(), parameters.index_dtype(), coordinate,
          [&parameters](const Size& size) { return parameters.size(size); },
          [&parameters](Expr index, const Size& extent) { return parameters.quotient(index, extent); }};
}

Expr Registers::offset_at(int point, const Size& offset) const {
  KernelParameters& parameters = setting_.parameters;
  // Added last, it lets neighbours share an address.
  constexpr int64_t longest_step = 4096;
  const bool has_step = setting_.processor == Processor::Gpu && offset.varies() &&
                        -longest_step <= constant_term(offset) && constant_term(offset) <= longest_step;
  const int64_t step = has_step ? constant_term(offset) : 0;
  if (!setting_.widens_offsets) return sizes_at(point)(offset - step) + step;
  return sizes_at(point).widened(offset - step, [&](const Size& size) { return parameters.wide_size(size); }) + step;
}

// The runtime sees to it that a complex number is aligned as a whole.
int Registers::parts_in_an_access(DType dtype, const Size& offset, const Size& guard) const {
  if (setting_.is_aligned && is_packable(setting_.program, offset, guard, width_)) return width_ * part_count(dtype);
  return setting_.processor == Processor::Gpu ? part_count(dtype) : 1;
}

std::vector<bool> Registers::missing_for(std::span<const int> ops) const {
  const std::vector<TileOp>& program = setting_.program.ops;
  std::vector<bool> is_needed(program.size());
  for (const int op : ops) is_needed[op] = true;
  for (int op = static_cast<int>(program.size()) - 1; op >= 0; --op) {
    is_needed[op] = is_needed[op] && values_[op].empty() && !is_elsewhere(op);
    if (is_needed[op])
      for (const int operand : program[op].operands) is_needed[operand] = true;
  }
  return is_needed;
}

void Registers::evaluate(std::span<const int> ops) {
  const std::vector<TileOp>& program = setting_.program.ops;
  const std::vector<bool> is_needed = missing_for(ops);
  // Loads go first where they can, so that they are all in flight before any is waited for.
  for (const bool is_early : {true, false}) {
    for (size_t number = 0; number < program.size(); ++number) {
      const TileOp& op = program[number];
      const bool loading = op.kind == Kind::Load;
      if (!is_needed[number] || (loading && op.operands.empty()) != is_early) continue;
      setting_.parameters.builder().move_to(op.kind == Kind::Map && op.node ? op.node->location : Location());
      if (loading)
        values_[number] = load(static_cast<int>(number));
      else if (op.kind == Kind::Map)
        values_[number] = map(op);
      else if (op.kind == Kind::Search)
        values_[number] = search(op);
      else
        for (int point = 0; point < size(); ++point) values_[number].push_back(compute(op, point));
    }
  }
  setting_.parameters.builder().move_to({});
}

Expr Registers::load_guard(const Size& guard, int point) const {
  const Packet& packet = packets_[point / width_];
  const Expr is_loaded = packet.is_within_row ? setting_.parameters.builder().truth(true) : packet.exists;
  return is_loaded & sizes_at(point).is_nonnegative(unless_known(guard));
}

void Registers::for_each_access(const TileOp& load, const std::function<void(const Access&)>& visit) const {
  const Expr pointer = setting_.parameters.buffer(load.buffer);
  const int parts = part_count(load.dtype);
  const int at_once = parts_in_an_access(load.dtype, load.index[0], load.guard);
  // Counted from a packet's start, an element has the same offset for all its points.
  const bool is_in_order =
      width_ > 1 && load.operands.empty() && stride_along(load.index[0], setting_.program.axes.back().index) == Size(1);
  for (int position = 0; position < size() * parts; position += at_once) {
    const int point = position / parts;
    const int place = is_in_order ? point % width_ : 0;
    const Expr guard = load_guard(load.guard, point);
    visit({pointer, offset_at(point - place, load.index[0] + place) * parts + position % parts, guard, position,
           at_once});
  }
}

std::vector<Number> Registers::load(int number) {
  const TileOp& op = setting_.program.ops[number];
  if (const Number* held = setting_.parameters.held(op.buffer)) return std::vector(size(), *held);
  Builder& builder = setting_.parameters.builder();
  std::vector<Expr> loaded;
  const auto load_lanes = [&](const Access& access) {
    std::ranges::copy(
        builder.load_lanes(access.pointer, access.offset, access.parts, access.guard, {.is_stable = true}),
        std::back_inserter(loaded));
  };
  const std::optional<Strands> strands =
      setting_.is_aligned && width_ > 1 ? strands_of(setting_.program, op) : std::nullopt;
  if (strands && is_packable(setting_.program, as_one_strand(setting_.program, *strands), op.guard, width_))
    loaded = load_strand(op, *strands);
  else if (width_ > 1 && setting_.shifts.contains(number))
    loaded = load_shifted(op, setting_.shifts.at(number));
  else
    for_each_access(op, load_lanes);
  const int parts = part_count(op.dtype);
  std::vector<Number> values(size(), {op.dtype});
  for (size_t i = 0; i < loaded.size(); ++i)
    values[i / parts].parts.push_back(from_memory(loaded[i], op.dtype, setting_.processor));
  return values;
}

// What lies beyond the aligned packet is loaded singly, at offsets that are the same for all who need it.
std::vector<Expr> Registers::load_shifted(const TileOp& op, const Shift& shift) const {
  Builder& builder = setting_.parameters.builder();
  const Size& last = setting_.program.axes.back().index;
  const int parts = part_count(op.dtype);
  // The last packet ends with the axis, which settles most tests.
  const Size first = Size::index(last.atom()->name, TileAxis{last}.extent() - width_ + 1);
  const auto load_at = [&](int first_point, const Size& offset, const Size& guard, int points) {
    return builder.load_lanes(setting_.parameters.buffer(op.buffer), offset_at(first_point, offset) * parts,
                              points * parts, load_guard(guard, first_point), {.is_stable = true});
  };
  std::vector<Expr> loaded;
  for (int first_point = 0; first_point < size(); first_point += width_) {
    const std::vector<Expr> aligned = load_at(first_point, shift.offset, shift.guard, width_);
    for (int point = 0; point < width_; ++point) {
      const auto at_point = [&](const Size& size) { return substitute(size, Index{last}, Index{first + point}); };
      const Size guard = min(at_point(unless_known(op.guard)), 0);
      const int place = point + shift.distance;
      if (place < 0 || place >= width_) {
        std::ranges::copy(load_at(first_point, at_point(op.index[0]), guard, 1), std::back_inserter(loaded));
        continue;
      }
      const Expr holds = sizes_at(first_point).is_nonnegative(guard == shift.guard ? 0 : guard);
      for (const Expr part : std::span(aligned).subspan(static_cast<size_t>(place) * parts, parts))
        loaded.push_back(select(holds, part, builder.constant(Integer{0}, part.dtype())));
    }
  }
  return loaded;
}

// Strands have their pieces in common, and the builder loads none twice.
std::vector<Expr> Registers::load_strand(const TileOp& op, const Strands& strands) const {
  KernelParameters& parameters = setting_.parameters;
  const int parts = part_count(op.dtype);
  const int lanes = width_ * parts;
  std::vector<Expr> own;
  for (int first_point = 0; first_point < size(); first_point += width_) {
    const Expr start = offset_at(first_point, strands.start) * parts;
    for (int position = 0; position < strands.count() * lanes; ++position) {
      if (position / parts % strands.count() != strands.own) continue;
      own.push_back(parameters.builder().load_lanes(parameters.buffer(op.buffer), start + position / lanes * lanes,
                                                    lanes, load_guard(op.guard, first_point),
                                                    {.is_stable = true})[position % lanes]);
    }
  }
  return own;
}

std::vector<Number> Registers::map(const TileOp& op) const {
  std::vector<std::vector<Number>> points(size());
  for (int point = 0; point < size(); ++point)
    for (const int operand : op.operands) points[point].push_back(at(operand, point));
  // A clamped packet holds real data.
  std::vector<Expr> exist;
  if (!packets_[0].is_within_row)
    for (int point = 0; point < size(); ++point) exist.push_back(exists(point));
  std::vector<Number> results = lower_at_points(op.op, op.dtype, points, setting_.processor, exist);
  for (const Number& result : results)
    for (const Expr part : result.parts) part.named(op.node ? scalar::user_name(op.node->name) : "");
  return results;
}

// The count is at most `rest` beyond what is known, at all points alike. So they keep in step, and probe within range.
std::vector<Number> Registers::search(const TileOp& op) const {
  KernelParameters& parameters = setting_.parameters;
  Builder& builder = parameters.builder();
  const int element = op.operands[0];
  const int probe = op.operands[2];
  const Expr length = parameters.size(TileAxis{setting_.program.ops[probe].index[0]}.extent() - 1);
  const scalar::Variable rest = builder.variable("rest", length);
  std::vector<scalar::Variable> counts;
  counts.reserve(size());
  for (int point = 0; point < size(); ++point) counts.push_back(builder.variable("count", parameters.size(0)));
  const auto halve = [&](Expr) {
    builder.break_if(equal(rest.get(), 0));
    const Expr step = (rest.get() + 1) >> 1;
    Registers tried = *this;
    for (int number = probe; number <= element; ++number) tried.values_[number].clear();
    std::vector<Number> probes;
    probes.reserve(size());
    for (const scalar::Variable& count : counts) probes.push_back({DType::I64, {count.get() + step}});
    tried.set(probe, probes);
    tried.evaluate({&element, 1});
    for (int point = 0; point < size(); ++point) {
      const Expr is_counted = comes_before(op.op, tried.at(element, point).real(), at(op.operands[1], point).real());
      counts[point].set(select(is_counted, probes[point].real(), counts[point].get()));
    }
    rest.set(rest.get() >> 1);
  };
  builder.loop("halving", parameters.size(0), length, parameters.size(1), halve,
               {.is_uniform = true, .may_break = true});
  std::vector<Number> results;
  results.reserve(size());
  for (const scalar::Variable& count : counts) results.push_back({op.dtype, {convert(count.get(), op.dtype)}});
  return results;
}

Number Registers::compute(const TileOp& op, int point) {
  switch (op.kind) {
    case Kind::Immediate: return setting_.parameters.immediate(op.node);
    case Kind::Position: return {op.dtype, {convert(sizes_at(point)(op.index[0]), op.dtype)}};
    case Kind::Holds: return {op.dtype, {sizes_at(point).is_nonnegative(unless_known(op.guard))}};
    case Kind::Bind: {
      if (op.is_probe()) return {op.dtype, {setting_.parameters.size(0)}};
      const Expr given = at(op.operands[0], point).real();
      const Expr extent = convert(setting_.parameters.size(TileAxis{op.index[0]}.extent() - 1), DType::U64);
      return {op.dtype,
              {select(convert(given, DType::U64) < extent, convert(given, setting_.parameters.index_dtype()), -1) + 1}};
    }
    default: bug("a reduction is used before its pass");
  }
}

void Registers::store(std::span<const TileStore> stores, Expr condition) {
  std::vector<int> stored;
  for (const TileStore& one : stores) {
    stored.push_back(one.value);
    if (one.combiner) stored.push_back(one.bind);
  }
  evaluate(stored);
  Builder& builder = setting_.parameters.builder();
  const bool is_predicated = setting_.predicates_stores && packets_.size() > 1 &&
                             std::ranges::all_of(stores, [&](const TileStore& one) { return is_plain(one); });
  for (int first_point = 0; first_point < size() && !stores.empty(); first_point += width_) {
    const Expr is_stored = condition & exists(first_point);
    const auto guard_of = [&](const TileStore& one) {
      return sizes_at(first_point).is_nonnegative(one.combiner ? 0 : one.guard);
    };
    if (is_predicated) {
      for (const TileStore& one : stores) write(one, first_point, is_stored & guard_of(one));
      continue;
    }
    builder.when(is_stored, [&] {
      for (const TileStore& one : stores) builder.when(guard_of(one), [&] { store(one, first_point); });
    });
  }
}

// Neither a scatter nor an assertion.
bool Registers::is_plain(const TileStore& store) const {
  return !store.combiner && setting_.parameters.describe(store.buffer).storage != Buffer::Storage::Assertion;
}

// On the CPU a scatter has one task, and so needs no atomic operation.
void Registers::scatter(const TileStore& store, int point) {
  Builder& builder = setting_.parameters.builder();
  const Expr pointer = setting_.parameters.buffer(store.buffer);
  const Number& value = at(store.value, point);
  const Expr start = offset_at(point, store.index[0]) * part_count(value.dtype);
  builder.when(sizes_at(point).is_nonnegative(store.guard), [&] {
    for (int part = 0; part < part_count(value.dtype); ++part) {
      if (store.combiner == Op::Copy) {
        builder.store(pointer, start + part, {to_memory(value.parts[part], value.dtype, setting_.processor)});
        continue;
      }
      if (setting_.add_at) {
        setting_.add_at(start + part, value.parts[part]);
        continue;
      }
      if (setting_.processor == Processor::Gpu) {
        builder.call(store.combiner == Op::Add ? "add_at" : "maximum_at", {pointer, start + part, value.parts[part]});
        continue;
      }
      const DType dtype = real_dtype(value.dtype);
      const std::vector<Number> both{{dtype, {builder.load(pointer, start + part)}}, {dtype, {value.parts[part]}}};
      builder.store(pointer, start + part, lower_elementwise(*store.combiner, dtype, both, Processor::Cpu).parts);
    }
  });
}

void Registers::store(const TileStore& store, int first_point) {
  KernelParameters& parameters = setting_.parameters;
  if (is_plain(store)) return write(store, first_point, parameters.builder().truth(true));
  for (int point = first_point; point < first_point + width_; ++point) {
    if (store.combiner)
      scatter(store, point);
    else
      parameters.builder().when(~at(store.value, point).real(),
                                [&] { parameters.report_failure(store.buffer, offset_at(point, store.index[0])); });
  }
}

void Registers::write(const TileStore& store, int first_point, Expr predicate) {
  Builder& builder = setting_.parameters.builder();
  const DType dtype = setting_.program.ops[store.value].dtype;
  const int parts = part_count(dtype);
  std::vector<Expr> values;
  for (int point = first_point; point < first_point + width_; ++point)
    for (const Expr part : at(store.value, point).parts) values.push_back(to_memory(part, dtype, setting_.processor));
  const int lanes = parts_in_an_access(dtype, store.index[0], 0);
  for (int position = 0; position < std::ssize(values); position += lanes) {
    const Expr offset = offset_at(first_point + position / parts, store.index[0]) * parts + position % parts;
    const Expr pointer = setting_.parameters.buffer(store.buffer);
    std::vector<Expr> arguments(values.begin() + position, values.begin() + position + lanes);
    if (predicate.constant()) {
      builder.when(predicate, [&] { builder.store(pointer, offset, arguments); });
      continue;
    }
    arguments.insert(arguments.begin(), {predicate, pointer, offset});
    builder.call("store_if", arguments);
  }
}

State select(Expr condition, State a, const State& b) {
  for (size_t i = 0; i < a.size(); ++i) a[i] = select(condition, a[i], b[i]);
  return a;
}

}  // namespace ingot::codegen
