#include "codegen/cuda/kernel.h"

#include <algorithm>

#include "codegen/cuda/barriers.h"
#include "codegen/cuda/blocks.h"
#include "codegen/cuda/crossing.h"
#include "codegen/cuda/index_width.h"
#include "codegen/cuda/legs.h"
#include "codegen/cuda/pairs.h"
#include "codegen/cuda/rows.h"
#include "codegen/cuda/scan.h"
#include "codegen/cuda/slabs.h"
#include "codegen/cuda/source.h"
#include "codegen/cuda/stencils.h"
#include "codegen/cuda/teams.h"
#include "codegen/cuda/tier_order.h"
#include "codegen/cuda/tiles/writer.h"
#include "codegen/cuda/tuning.h"
#include "codegen/cuda/walk.h"
#include "codegen/lower/addressing.h"
#include "ir/strips.h"

namespace ingot::codegen::cuda {
namespace {

using Role = TileAxis::Role;

// With a shorter row most of a crossing thread's points would not exist, and the cache does better.
constexpr int64_t shortest_crossed_row = 12;

struct Arranged {
  TileProgram program;
  bool crosses = false;
  int strip = 1;
};

// Of an addressed program.
bool suits(Tier tier, const TileProgram& program, std::span<const Buffer> buffers) {
  if (is_in_teams(tier)) return suits_teams(program);
  if (tier == Tier::InSlabs) return suits_slabs(program, buffers);
  if (tier == Tier::InPieces) return has_sliding_rows(program);
  return tier != Tier::ShortColumns || suits_walks(program);
}

// Nothing, if the tier does not suit the program.
std::optional<Arranged> arranged(const TileProgram& program, const TileProgram& unrolled,
                                 std::span<const Buffer> buffers, Form form, Requirements& requirements) {
  const Tier tier = form.tier;
  const auto flattened = [&](const TileProgram& source) {
    TileProgram flat = addressed(source, buffers, form.strides, requirements);
    if (!flat.has_tiles()) order_axes(flat, tier == Tier::InPieces);
    return flat;
  };
  if (tier == Tier::General) return Arranged{flattened(program)};
  if (form.is_in_strips) {
    const std::optional<TileProgram> stripped = in_strips(program, tier, requirements);
    if (!stripped) return std::nullopt;
    return Arranged{.program = flattened(with_strips_unrolled(*stripped)),
                    .strip = std::ranges::max(stripped->axes, {}, &TileAxis::strip).strip};
  }
  if (tier > Tier::Crossing && tier <= Tier::Scalar) {
    TileProgram flat = flattened(unrolled);
    return suits(tier, flat, buffers) ? std::optional(Arranged{flat}) : std::nullopt;
  }
  // A strip over all of a short axis may leave nothing to turn.
  const auto is_whole_strip = [](const TileAxis& axis) { return axis.strip > 1 && !axis.has_several_strips(); };
  if (tier <= Tier::Crossing && std::ranges::any_of(program.axes, is_whole_strip) &&
      !arranged_for_crossing(flattened(unrolled)))
    return std::nullopt;
  TileProgram flat = flattened(program);
  // So much arithmetic hides even loads that go across, and turning them would unroll it many times.
  if (affordable_points(flat) < 4) return std::nullopt;
  std::optional<TileProgram> crossing = arranged_for_crossing(flat);
  if (tier == Tier::CrossingTwoAxes && crossing) {
    requirements.at_most(crossing->extent(Role::Row), warp_size - 1);
    requirements.at_most(shortest_crossed_row, crossing->axes.back().extent());
    crossing = with_longer_row(*std::move(crossing));
  }
  if (tier == Tier::ColumnMajorShortRows && flat.passes_over_row() == 0) {
    if (!crossing) return std::nullopt;
    requirements.at_most(crossing->extent(Role::Row), shortest_crossed_row - 1);
    return Arranged{flat};
  }
  if (crossing && tier != Tier::ColumnMajorShortRows) {
    if (tier == Tier::LargeVector || (is_long_scan(tier) && !goes_straight_to_runs(*crossing))) return std::nullopt;
    if (!is_column_major(tier) || program.share.varies())
      requirements.at_most(shortest_crossed_row, crossing->extent(Role::Row));
    return Arranged{*crossing, true};
  }
  // Along a single axis, single elements are as quick.
  if (tier == Tier::LargeVector && flat.axes.size() < 2) return std::nullopt;
  if (has_wide_offsets(tier)) return Arranged{flattened(unrolled)};
  if (is_column_major(tier) && reads_matrix_along(flat, buffers, flat.axes.back())) return Arranged{flat};
  return std::nullopt;
}

// A variant whose function is still to be written.
struct Draft {
  Form form;
  std::span<const Buffer> buffers;
  Variant variant;
  TileProgram flat;
  IndexWidth width = IndexWidth::Wide;
  KernelLayout layout;
  std::optional<Geometry> geometry;
};

// Nothing, if the tier does not suit the program.
std::optional<Draft> draft_for(Form form, const TileProgram& program, const TileProgram& unrolled,
                               std::span<const Buffer> buffers, bool is_second_leg = false) {
  const Tier tier = form.tier;
  Draft draft{form, buffers};
  Requirements& requirements = draft.variant.requirements;
  std::optional<Arranged> suited = arranged(program, unrolled, buffers, form, requirements);
  if (!suited) return std::nullopt;
  TileProgram& flat = draft.flat = std::move(suited->program);
  draft.width = index_width(flat, tier);
  require_indices_to_fit(flat, buffers, draft.width, requirements);
  if (flat.has_tiles())
    draft.geometry = choose_geometry(flat, buffers, tier == Tier::General);
  else
    draft.layout = choose_layout(flat, buffers, tier,
                                 {.crosses = suited->crosses, .is_second_leg = is_second_leg, .strip = suited->strip},
                                 draft.variant);
  if (tier == Tier::FewColumns) {
    draft.geometry = for_few_columns(*draft.geometry, flat);
    if (!draft.geometry) return std::nullopt;
    requirements.at_most(flat.extent(Role::Grid), few_tile_blocks * draft.geometry->members);
  }
  return requirements.is_impossible() ? std::nullopt : std::optional(std::move(draft));
}

class VariantWriter {
 public:
  VariantWriter(scalar::Module& module, std::string name, const TileProgram& program,
                std::optional<TileProgram> preface, std::span<const Buffer> buffers)
      : module_(module), name_(std::move(name)), program_(program), buffers_(buffers) {
    Requirements none;  // since it accesses only numbers and temporaries
    if (preface) preface_ = addressed(*std::move(preface), buffers, Strides::Any, none);
  }

  std::vector<Variant> write(Effort effort, std::span<const Form> forms) {
    const TileProgram unrolled = with_strips_unrolled(program_);
    const std::optional<Legs> legs = effort >= Effort::Shapes ? Legs::of(program_, buffers_) : std::nullopt;
    for (const Form form : forms) {
      if (preface_ && form.tier == Tier::LongScanInLines) continue;  // its last warp is not whole
      std::optional<Draft> draft = draft_for(form, program_, unrolled, buffers_);
      if (!draft || !may_be_chosen(draft->variant)) continue;
      const auto has_legs = [&](const Form& of) {
        return legs && of.effort_of_legs() && *of.effort_of_legs() <= effort;
      };
      const KernelLayout& layout = draft->layout;
      if (has_legs(form) && (layout.splits != 1 || layout.prefers_legs != 0))
        count_work(*form.effort_of_legs(), [&] { add_legs(*legs, *draft); });
      const auto would_take_over = [&](const Form& other) { return other.strides == form.strides && has_legs(other); };
      if (layout.is_on_chip && std::ranges::any_of(forms, would_take_over))
        draft->variant.requirements.equal(layout.prefers_legs, 0);
      count_work(form.effort, [&] {
        if (may_be_chosen(draft->variant) && write_function(*draft, "")) variants_.push_back(std::move(draft->variant));
      });
    }
    return std::move(variants_);
  }

  const std::map<Effort, int64_t>& work() const { return work_; }

 private:
  void count_work(Effort effort, const auto& write_some) {
    size_t number = module_.functions.size();
    write_some();
    for (; number < module_.functions.size(); ++number) work_[effort] += work_of_compiling(module_.functions[number]);
  }

  bool may_be_chosen(const Variant& variant) const {
    const auto follows = [&](const Variant& other) { return other.requirements.follows_from(variant.requirements); };
    const auto is_always_preferred = [&](const Variant& faster) {
      return follows(faster) && std::ranges::all_of(faster.legs, follows);
    };
    return !variant.requirements.is_impossible() && std::ranges::none_of(variants_, is_always_preferred);
  }

  void add_legs(const Legs& legs, Draft& whole) {
    const auto draft_of = [&](const TileProgram& leg, bool is_second) {
      return draft_for(whole.form, leg, with_strips_unrolled(leg), legs.buffers(), is_second);
    };
    std::optional<Draft> first = draft_of(legs.reductions(), false);
    std::optional<Draft> second = draft_of(legs.stores(), true);
    if (!first || !second) return;
    first->variant.scratch_bytes = legs.bytes_of_totals();
    // It begins with what the first leaves in the cache.
    second->layout.is_reversed = !goes_backwards(std::ssize(first->layout.passes) - 1);
    const size_t functions = module_.functions.size();
    if (!write_function(*first, "_first_leg") || !write_function(*second, "_second_leg"))
      return module_.functions.resize(functions);
    Variant both{.requirements = whole.variant.requirements,
                 .definitions = whole.variant.definitions,
                 .legs = {std::move(first->variant), std::move(second->variant)}};
    both.takes_legs = give_way_to_legs(whole.layout, whole.variant);
    both.requirements.equal(both.takes_legs, 1);
    for (Variant& leg : both.legs) legs.place_totals(leg);
    variants_.push_back(std::move(both));
  }

  // Fails if its constants do not fit, which only writing it shows.
  bool write_function(Draft& draft, const char* suffix) {
    Variant& variant = draft.variant;
    scalar::Function& function =
        module_.add_function(text("{}_{}{}", name_, draft.form.name(), suffix), scalar::Function::Kind::CudaKernel);
    // Blocks that start early crowd onto whichever multiprocessors are free first, which is dear if they run for long.
    variant.starts_early = !program_.has_tiles() && !program_.trip.varies();
    const TileProgram* preface = preface_ ? &*preface_ : nullptr;
    if (draft.geometry)
      write_tiles(module_, function, variant, draft.flat, preface, draft.buffers, *draft.geometry,
                  draft.form.tier != Tier::General);
    else
      write_rows(function, variant, draft.flat, preface, draft.buffers, draft.layout, draft.form.tier, draft.width);
    remove_dead_code(function);
    place_barriers(function);
    if (variant.starts_early) await_earlier_kernels(function);
    variant.adopt(function);
    variant.number = std::ssize(module_.functions) - 1;
    require_arguments_to_fit(variant, draft.width);
    if (variant.requirements.is_impossible()) module_.functions.pop_back();
    return !variant.requirements.is_impossible();
  }

  scalar::Module& module_;
  std::string name_;
  const TileProgram& program_;
  std::optional<TileProgram> preface_;
  std::span<const Buffer> buffers_;
  std::vector<Variant> variants_;
  std::map<Effort, int64_t> work_;
};

}  // namespace

std::vector<Variant> lower_kernel(scalar::Module& module, const std::string& name, const TileProgram& program,
                                  std::optional<TileProgram> preface, std::span<const Buffer> buffers, Effort effort,
                                  Rows rows) {
  return VariantWriter(module, name, program, std::move(preface), buffers)
      .write(effort, forms_for(program, buffers, effort, rows));
}

std::map<Effort, int64_t> work_of_variants(const TileProgram& program, std::optional<TileProgram> preface,
                                           std::span<const Buffer> buffers, Effort effort, Rows rows) {
  scalar::Module module;
  VariantWriter writer(module, "trial", program, std::move(preface), buffers);
  writer.write(effort, forms_for(program, buffers, effort, rows));
  return writer.work();
}

std::vector<Variant> lower_for_dense_tensors(scalar::Module& module, const std::string& name,
                                             const TileProgram& program, std::span<const Buffer> buffers) {
  return VariantWriter(module, name, program, {}, buffers)
      .write(Effort::Dense, std::array{Form{Tier::Scalar, Strides::Dense, Effort::Dense}});
}

}  // namespace ingot::codegen::cuda
