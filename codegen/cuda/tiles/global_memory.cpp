#include "codegen/cuda/tiles/global_memory.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "codegen/cuda/tiles/needs.h"
#include "ir/index_map.h"

namespace ingot::codegen::cuda {
namespace {

// Of the cache lines that a warp's access touches. The cache makes up for a load that uses less, up to a point.
constexpr double least_share_loaded = 0.24;
constexpr double least_share_stored = 0.4;
constexpr int64_t most_slab_bytes = 66 << 10;  // for a block

Spots within(const Slab& slab, const Size& offset, const Size& guard, const Index& domain, const Spots& spots) {
  const std::vector<Size> positions = at_spots(offset - slab.start, domain, spots);
  const std::vector<Size> guards = at_spots(guard, domain, spots);
  Spots inside;
  for (size_t i = 0; i < spots.size(); ++i) inside.push_back({{positions[i]}, both(spots[i].exists, guards[i])});
  return inside;
}

}  // namespace

std::vector<Size> at_spots(const Size& size, const Index& domain, const Spots& spots) {
  std::vector<Size> sizes;
  sizes.reserve(spots.size());
  for (const Spot& spot : spots)
    sizes.push_back(size.varies() ? recombine(substitute(size, domain, spot.index)) : size);
  return sizes;
}

GlobalMemory::GlobalMemory(Chip& chip, KernelParameters& parameters, const TileProgram& program, Size block,
                           std::vector<Slab>& slabs, Requirements* if_dense)
    : chip_(chip),
      parameters_(parameters),
      program_(program),
      block_(std::move(block)),
      slabs_(slabs),
      if_dense_(if_dense),
      may_add_slabs_(slabs.empty() && !chip.is_frugal()) {
  // All loads are in flight before any is waited for.
  std::vector<Tile> tiles;
  for (const Slab& slab : slabs) {
    const Spots spots = slab_spots(slab);
    tiles.push_back({text("slab{}", tiles.size()), {slab.count}, spots, read(slab.buffer, slab_runs(slab, spots))});
  }
  for (Tile& tile : tiles) loaded_.push_back(&chip_.keep(std::move(tile)));
}

Size GlobalMemory::located(const Size& size, const Size& member) const {
  Index axes;
  Shape extents;
  for (const TileAxis& axis : program_.axes) {
    axes.push_back(axis.index);
    extents.push_back(axis.extent());
  }
  return substitute(size, axes, unflatten(block_ * chip_.geometry().members + member, extents));
}

Size GlobalMemory::has_point(const Size& member) const {
  return program_.extent(TileAxis::Role::Grid) - 1 - block_ * chip_.geometry().members - member;
}

std::optional<Slab> GlobalMemory::slab_of(int buffer, const Size& offset, const Size& guard) const {
  Slab slab{buffer, 0, std::numeric_limits<int64_t>::max()};
  Shape strides{product(parameters_.describe(buffer).shape)};
  for (const TileAxis& axis : program_.axes) {
    const std::optional<Size> stride = stride_along(offset, axis.index);
    if (!stride || depends_on(guard, axis.index)) return std::nullopt;
    slab.start = slab.start + *stride * axis.index;
    strides.push_back(*stride);
    if (stride->constant().value_or(0) > 0) slab.count = std::min(slab.count, *stride->constant());
  }
  const int64_t most =
      most_slab_bytes / chip_.geometry().members / std::max(byte_size(parameters_.describe(buffer).dtype), 4);
  const auto is_implied = [&](const Size& margin) {
    return provably_nonnegative(margin) || provably_nonnegative(margin - guard);
  };
  const bool is_slab =
      if_dense_ != nullptr && slab.count <= most && is_implied(offset - slab.start) &&
      is_implied(slab.count - 1 - offset + slab.start) &&
      std::ranges::all_of(strides, [&](const Size& stride) { return remainder(stride, slab.count) == 0; });
  return is_slab ? std::optional(slab) : std::nullopt;
}

bool GlobalMemory::is_mostly_read(const Slab& slab, const Index& domain) const {
  int64_t elements = 0;
  for (const TileOp& op : program_.ops) {
    if (op.kind != TileOp::Kind::Load || op.buffer != slab.buffer) continue;
    Index spanned = domain;
    std::erase_if(spanned, [&](const Size& index) { return !index.varies() || !depends_on(op.index[0], index); });
    elements += *product(shape_of(spanned)).constant();
  }
  return elements * 4 >= slab.count;
}

Runs GlobalMemory::runs_of(int buffer, const std::vector<Access>& accesses) {
  const Buffer& described = parameters_.describe(buffer);
  const Runs runs = join_accesses(accesses, part_count(described.dtype),
                                  if_dense_ == nullptr ? 1 : widest_access / byte_size(stored_dtype(described.dtype)));
  if (std::ranges::any_of(runs.runs, [](const Runs::Run& run) { return run.width > 1; }))
    if_dense_->aligned(buffer, described);
  return runs;
}

Runs GlobalMemory::direct_runs(int buffer, const Size& offset, const Size& guard, const Index& domain,
                               const Spots& spots) {
  const Size place = located(offset);
  const std::vector<Size> offsets = at_spots(place, domain, spots);
  const std::vector<Size> guards = at_spots(located(guard), domain, spots);
  // What all members read alike is there even for those beyond the grid's end.
  const bool is_common = place == offset && located(guard) == guard && !program_.axes.empty();
  const Size exists = is_common ? 0 : has_point(chip_.geometry().member());
  std::map<std::pair<Size, Size>, Size> conditions;
  std::vector<Access> accesses;
  for (size_t i = 0; i < spots.size(); ++i) {
    const auto [condition, is_new] = conditions.try_emplace({spots[i].exists, guards[i]});
    if (is_new) condition->second = both(both(spots[i].exists, guards[i]), exists);
    accesses.push_back({offsets[i], condition->second});
  }
  return runs_of(buffer, accesses);
}

Spots GlobalMemory::slab_spots(const Slab& slab) const {
  const int64_t width = std::gcd(slab.count, widest_access / byte_size(parameters_.describe(slab.buffer).dtype));
  return block_layout(slab.count, width, chip_.geometry());
}

Runs GlobalMemory::slab_runs(const Slab& slab, const Spots& spots) {
  std::vector<Access> accesses;
  for (const auto& [index, exists, member] : spots)
    accesses.push_back({recombine(located(slab.start, *member) + index[0]), both(exists, has_point(*member))});
  return runs_of(slab.buffer, accesses);
}

double GlobalMemory::share_of_lines(const Runs& runs, int buffer) const {
  constexpr size_t most_samples = 4;
  const Geometry& geometry = chip_.geometry();
  const int64_t part_bytes = byte_size(stored_dtype(parameters_.describe(buffer).dtype));
  double used = 0;
  double touched = 0;
  for (const auto& [start, guard, width] : std::span(runs.runs).first(std::min(runs.runs.size(), most_samples))) {
    std::set<int64_t> starts;
    std::set<int64_t> lines;
    for (int thread = 0; thread < std::min(warp_size, geometry.threads()); ++thread)
      if (geometry.sample(guard, thread) >= 0)
        lines.insert(*starts.insert(geometry.sample(start, thread)).first * part_bytes / line_bytes);
    used += static_cast<double>(std::ssize(starts) * width * part_bytes);
    touched += static_cast<double>(std::ssize(lines) * line_bytes);
  }
  return touched == 0 ? 1 : used / touched;
}

Numbers GlobalMemory::read(int buffer, const Runs& runs) {
  const DType dtype = parameters_.describe(buffer).dtype;
  const std::vector<Expr> parts = chip_.load(parameters_.buffer(buffer), runs, {.is_stable = true});
  Numbers values(parts.size() / part_count(dtype), {dtype});
  for (size_t i = 0; i < parts.size(); ++i)
    values[i / part_count(dtype)].parts.push_back(from_memory(parts[i], dtype, Processor::Gpu));
  return values;
}

void GlobalMemory::write(int buffer, const Runs& runs, const Numbers& values) {
  std::vector<Expr> parts;
  for (const Number& value : values)
    for (const Expr part : value.parts) parts.push_back(to_memory(part, value.dtype, Processor::Gpu));
  chip_.store(parameters_.buffer(buffer), runs, parts);
}

Numbers GlobalMemory::load(const TileOp& op, const Index& domain, const Spots& spots) {
  if (const Number* held = parameters_.held(op.buffer)) return std::vector(spots.size(), *held);
  const std::optional<Slab> slab = slab_of(op.buffer, op.index[0], op.guard);
  const size_t number = slab ? std::ranges::find(slabs_, *slab) - slabs_.begin() : slabs_.size();
  if (number == slabs_.size()) {
    const Runs runs = direct_runs(op.buffer, op.index[0], op.guard, domain, spots);
    if (!slab || !may_add_slabs_ || is_shared_by_neighbours(program_, op) ||
        share_of_lines(runs, op.buffer) >= least_share_loaded || !is_mostly_read(*slab, domain))
      return read(op.buffer, runs);
    slabs_.push_back(*slab);
    const Spots whole = slab_spots(*slab);
    loaded_.push_back(
        &chip_.keep({text("slab{}", number), {slab->count}, whole, read(op.buffer, slab_runs(*slab, whole))}));
  }
  return chip_.read(*loaded_[number], within(*slab, op.index[0], op.guard, domain, spots));
}

std::optional<Slab> GlobalMemory::slab_of(const TileStore& store) const {
  const std::optional<Slab> slab = slab_of(store.buffer, store.index[0], store.guard);
  return slab && slab->count > 1 && product(shape_of(store.domain)) == slab->count ? slab : std::nullopt;
}

bool GlobalMemory::stores_far_better(const TileStore& store, const Spots& these, const Spots& those) {
  const auto share = [&](const Spots& spots) {
    return share_of_lines(direct_runs(store.buffer, store.index[0], store.guard, store.domain, spots), store.buffer);
  };
  return if_dense_ != nullptr && !slab_of(store) && share(those) < least_share_stored &&
         share(these) > 2 * share(those);
}

void GlobalMemory::store(const TileStore& store, const Spots& spots, const Numbers& values) {
  if (parameters_.describe(store.buffer).storage == Buffer::Storage::Assertion) return report(store, spots, values);
  const Size& offset = store.index[0];
  const Size is_writer = is_replicated(spots[0], chip_.geometry()) ? -chip_.geometry().lane() : 0;
  const Runs runs = direct_runs(store.buffer, offset, both(is_writer, store.guard), store.domain, spots);
  const std::optional<Slab> slab = slab_of(store);
  if (!slab || share_of_lines(runs, store.buffer) >= least_share_stored) return write(store.buffer, runs, values);
  const Tile& tile =
      chip_.keep({chip_.new_name("stored"), {slab->count}, within(*slab, offset, 0, store.domain, spots), values},
                 *shape_of(store.domain).back().constant());
  const Spots whole = slab_spots(*slab);
  write(store.buffer, slab_runs(*slab, whole), chip_.read(tile, whole));
}

void GlobalMemory::report(const TileStore& store, const Spots& spots, const Numbers& values) {
  const std::vector<Size> offsets = at_spots(located(store.index[0]), store.domain, spots);
  const std::vector<Size> guards = at_spots(located(store.guard), store.domain, spots);
  for (size_t i = 0; i < spots.size(); ++i) {
    const Expr offset = chip_.size(offsets[i]);
    chip_.builder().when(
        chip_.holds(both(both(spots[i].exists, guards[i]), has_point(chip_.geometry().member()))) & ~values[i].real(),
        [&] { parameters_.report_failure(store.buffer, offset); });
  }
}

}  // namespace ingot::codegen::cuda
