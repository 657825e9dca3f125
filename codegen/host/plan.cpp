// The first half of a call: every check, then the sizes of the workspaces and the results.
#include <ingot/module.h>

#include <algorithm>
#include <cmath>

#include "codegen/host/checks.h"
#include "codegen/host/layouts.h"
#include "codegen/host/workspace.h"
#include "ir/region.h"

namespace ingot::codegen::host {
namespace {

bool shapes_vary(const Function& body, const Size& counter) {
  const auto varies = [&](const Size& size) { return depends_on(size, counter); };
  const auto has_varying_shape = [&](Value node) {
    return std::ranges::any_of(node.shape(), varies) ||
           (node.op() == Op::Region &&
            (varies(region_of(node).trips.value_or(0)) || shapes_vary(region_of(node).body.function, counter)));
  };
  return !body.derived_sizes.empty() || std::ranges::any_of(live_nodes(body), has_varying_shape);
}

class PlanWriter {
 public:
  PlanWriter(ModuleWriter& writer, const LoweredEntry& entry, Frame& frame)
      : writer_(writer), entry_(entry), frame_(frame) {}

  void write() {
    const Expr plan = builder_.parameter("plan", scalar::Type::pointer(DType::I64));
    const Function& function = entry_.function();
    for (int position = 0; position < std::ssize(function.parameters); ++position) check_shape(position);
    check_all();
    define_layouts(frame_, entry_);
    arrange_workspaces(writer_, frame_, entry_);
    builder_.store(plan, builder_.integer(INGOT_PLAN_DEVICE_BYTES), {workspace_bytes(Place::Device, true)});
    builder_.store(plan, builder_.integer(INGOT_PLAN_HOST_BYTES), {workspace_bytes(Place::Host, true)});
    int64_t position = INGOT_PLAN_RESULT_SIZES;
    for (const Output& result : std::span(function.outputs).first(function.result_count()))
      for (const Size& size : result.value.shape())
        builder_.store(plan, builder_.integer(position++), {frame_.size(size)});
    frame_.finish();
  }

 private:
  void require(Expr holds, ingot_status status, const std::string& pattern, const std::vector<Expr>& numbers,
               const Location& at) {
    host::require(writer_, frame_, entry_.function(), holds, status, pattern, numbers, at);
  }

  void check_all() {
    for (const Value node : live_nodes(entry_.function())) {
      check_arithmetic(node.attributes().size, node->location);
      for (const Size& size : node.shape()) check_arithmetic(size, node->location);
    }
    require_checks(writer_, frame_, entry_.function());
    check_counts();
  }

  // The most that any trip needs. Where data decides whether a trip is reached, its checks are left to the run.
  Expr region_bytes(const LoweredStep& step, bool is_reached) {
    const Region& region = *std::get<RegionStep>(step.step->work).region;
    const Function& body = step.body->function();
    is_reached = is_reached && !region.flag;
    const scalar::Variable most = builder_.variable("region_bytes", builder_.integer(0));
    const Size trips = region.trips.value_or(1);
    const bool trips_differ =
        region.counter != 0 && (shapes_vary(body, region.counter) || !body.checks.empty() || !body.effects.empty());
    builder_.loop("trip", builder_.integer(0), frame_.size(trips_differ ? trips : min(trips, 1)), builder_.integer(1),
                  [&](Expr trip) {
                    within_trip(frame_, entry_, step, trip, [&] {
                      builder_.when(is_reached ? builder_.truth(true) : all_checks_hold(frame_, body), [&] {
                        PlanWriter inner(writer_, *step.body, frame_);
                        inner.check_all();
                        arrange_workspaces(writer_, frame_, *step.body);
                        const Expr bytes = inner.workspace_bytes(step.step->place, is_reached);
                        most.set(maximum(most.get(), bytes));
                      });
                    });
                  });
    return most.get();
  }

  void check_shape(int position) {
    const Function& function = entry_.function();
    const Parameter& parameter = function.parameters[position];
    for (int axis = 0; axis < parameter.type.rank(); ++axis) {
      const Size& size = parameter.type.shape[axis];
      std::string expectation = size.constant() ? "it must have {}" : text("{} is {{}}", size);
      if (size.is_variable()) {
        const auto [source, source_axis] = frame_.source_of(size.atom()->name);
        if (source == position && source_axis == axis) continue;
        if (source_axis >= 0) expectation += text(" (from {})", function.parameters[source].name);
      }
      const std::vector numbers{frame_.given_size(position, axis), frame_.size(size)};
      require(equal(numbers[0], numbers[1]), INGOT_INVALID_ARGUMENT,
              text("{}: {} has {{}} elements along axis {}, but {}", function.name, parameter.name, axis, expectation),
              numbers, parameter.location);
    }
  }

  // Python's integers grow where these would wrap. The products are made again in floating point to see that.
  void check_arithmetic(const Size& size, const Location& at) {
    constexpr int64_t harmless_factor = 1024;
    if (size.constant() || !checked_sizes_.insert(size).second) return;
    Expr total = builder_.constant(0.0, DType::F64);
    bool may_overflow = false;
    for (const Term& term : size.terms()) {
      Expr magnitude = builder_.constant(std::abs(static_cast<double>(term.coefficient)), DType::F64);
      for (const AtomPtr& factor : term.factors) {
        for (const Size& operand : factor->operands) check_arithmetic(operand, at);
        magnitude = magnitude * math("fabs", {convert(frame_.size(Size(factor)), DType::F64)});
      }
      const auto is_large = [](const Interval& bounds) {
        return bounds.low < -harmless_factor || bounds.high > harmless_factor;
      };
      const int64_t large_factors = std::ranges::count_if(term.factors, is_large, &Atom::bounds);
      may_overflow |= large_factors + (is_large({term.coefficient, term.coefficient}) ? 1 : 0) > 1;
      total = total + magnitude;
    }
    if (may_overflow)
      require(total < 0x1p63, INGOT_CHECK_FAILED, Message::plain(text("{} does not fit in 64 bits", size)).pattern, {},
              at);
  }

  // Also in floating point. Offsets and byte counts that follow from these counts cannot overflow.
  void check_counts() {
    constexpr double most_elements = 0x1p52;
    std::vector<Shape> checked{{}};
    for (const Value node : live_nodes(entry_.function())) {
      Shape sizes = node.shape();
      std::erase(sizes, Size(1));
      std::ranges::sort(sizes);
      if (std::ranges::any_of(checked, [&](const Shape& larger) { return std::ranges::includes(larger, sizes); }))
        continue;
      checked.push_back(sizes);
      Expr count;
      for (const Size& size : sizes) {
        const Expr factor = convert(frame_.size(max(size, 1)), DType::F64);
        count = count ? count * factor : factor;
      }
      std::vector<Expr> numbers;
      for (const Size& size : node.shape()) numbers.push_back(frame_.size(size));
      const std::string blanks = join(numbers, [](Expr) { return "{}"; });
      require(count <= most_elements, INGOT_CHECK_FAILED, text("a tensor of the shape ({}) is too large", blanks),
              numbers, node->location);
    }
  }

  Expr workspace_bytes(Place place, bool is_reached) {
    Expr scratch = builder_.integer(0);
    Expr regions = builder_.integer(0);
    for (const LoweredStep& step : entry_.steps) {
      const bool is_download = std::holds_alternative<TransferStep>(step.step->work);
      if ((is_download ? Place::Device : step.step->place) != place) continue;
      if (const auto* nested = std::get_if<RegionStep>(&step.step->work))
        regions = maximum(regions, frame_.size(nested->offset) + region_bytes(step, is_reached));
      if (step.staging_bytes != 0) scratch = maximum(scratch, frame_.size(step.staging_bytes));
      for (const Variant& variant : step.variants)
        if (variant.scratch_bytes != 0 || !variant.legs.empty()) scratch = maximum(scratch, scratch_of(variant));
    }
    return maximum(frame_.size(entry_.scratch_offset(place)) + scratch, regions);
  }

  Expr scratch_of(const Variant& variant) {
    frame_.define_variables_of(variant);
    if (variant.legs.empty()) return frame_.size(variant.scratch_bytes);
    // The first leg's includes what the second reads. Where rows are short that would be much, but is not used.
    const Expr is_run = frame_.size(variant.takes_legs);
    return is_run * scratch_of(variant.legs[0]);
  }

  ModuleWriter& writer_;
  const LoweredEntry& entry_;
  Frame& frame_;
  std::set<Size> checked_sizes_;
  Builder& builder_ = frame_.builder();
};

}  // namespace

const scalar::Function& write_plan(ModuleWriter& writer, const LoweredEntry& entry) {
  scalar::Function& function = writer.modules.host.add_function(
      text("{}_{}_plan", writer.prefix, entry.function().name), scalar::Function::Kind::Internal);
  function.comment = signature(entry.function());
  Frame frame(function, entry.function());
  PlanWriter(writer, entry, frame).write();
  return function;
}

}  // namespace ingot::codegen::host
