#include "codegen/host/lowered.h"

#include <ingot/module.h>

#include <algorithm>
#include <cmath>

#include "codegen/cuda/kernel.h"
#include "codegen/cuda/product_kernels.h"
#include "codegen/host/cpu_kernel.h"
#include "ir/index_map.h"
#include "ir/region.h"

namespace ingot::codegen::host {
namespace {

template <class T>
void swap_last_two(std::vector<T>& items) {
  std::swap(items[items.size() - 1], items[items.size() - 2]);
}

// Totals are few, so one variant does for such a kernel.
bool finishes_totals(const TileProgram& shortcut) { return !shortcut.share.varies(); }

cuda::Rows rows_without_shortcut(const KernelStep& kernel) {
  return kernel.shortcut && !finishes_totals(*kernel.shortcut) ? cuda::Rows::Long : cuda::Rows::Any;
}

// Finds the most effort at which NVRTC's work on an entry stays within the budget.
class Budget {
 public:
  using Effort = cuda::Effort;

  explicit Budget(const Program& entry) { spend_on(entry); }

  Effort effort() const { return affordable_.back(); }

 private:
  static constexpr int64_t budget = 9 * cuda::work_in_a_second / 2;
  static constexpr int64_t work_of_tiles = budget / 3;  // which are too dear to write twice
  static constexpr int64_t work_of_a_product = cuda::work_in_a_second / 6;

  void spend_on(const Program& program) {
    const std::vector<Buffer>& buffers = program.schedule->buffers;
    for (const Step& step : program.schedule->steps) {
      if (const auto* nested = std::get_if<RegionStep>(&step.work)) spend_on(nested->region->body);
      if (step.place != Place::Device || effort() == Effort::Dense) continue;
      if (std::holds_alternative<ProductStep>(step.work)) spend({{Effort::Dense, work_of_a_product}});
      const auto* kernel = std::get_if<KernelStep>(&step.work);
      if (kernel == nullptr) continue;
      if (kernel->program.has_tiles())
        spend({{Effort::Dense, work_of_tiles}});
      else
        spend(cuda::work_of_variants(kernel->program, kernel->preface, buffers, effort(),
                                     rows_without_shortcut(*kernel)));
      if (const std::optional<TileProgram>& shortcut = kernel->shortcut)
        spend(cuda::work_of_variants(*shortcut, {}, buffers, finishes_totals(*shortcut) ? Effort::Least : effort()));
    }
  }

  void spend(const std::map<Effort, int64_t>& more) {
    for (const auto& [least, work] : more) work_[least] += work;
    while (affordable_.size() > 1 && work_at(effort()) > budget) affordable_.pop_back();
  }

  int64_t work_at(Effort effort) const {
    int64_t sum = 0;
    for (const auto& [least, work] : work_) sum += least <= effort ? work : 0;
    return sum;
  }

  std::vector<Effort> affordable_{Effort::Dense, Effort::Shapes, Effort::Layouts,
                                  Effort::Most,  Effort::Ample,  Effort::Lavish};
  std::map<Effort, int64_t> work_;  // by the least effort that includes it
};

// How hard an entry's kernels are worked on. A huge entry's later ones get fewer variants, which bounds its memory.
class Thrift {
 public:
  Thrift(const Program& program, const cuda::SourceText& source)
      : usual_(Budget(program).effort()), source_(source), work_before_(source.work()) {}

  cuda::Effort effort() const {
    return source_.work() - work_before_ > 60 * cuda::work_in_a_second ? cuda::Effort::Sparing : usual_;
  }

 private:
  cuda::Effort usual_;
  const cuda::SourceText& source_;
  int64_t work_before_;
};

class Lowering {
 public:
  Lowering(const Program& program, const std::string& prefix, Modules& modules, const Thrift& thrift)
      : entry_{&program, program.schedule->buffers}, prefix_(prefix), modules_(modules), thrift_(thrift) {}

  LoweredEntry run() {
    for (const Assertion& assertion : entry_.function().assertions) entry_.assertions.push_back(&assertion);
    for (const Step& step : entry_.program->schedule->steps) {
      LoweredStep& lowered = entry_.steps.emplace_back(&step);
      if (const auto* kernel = std::get_if<KernelStep>(&step.work)) {
        if (kernel->shortcut) lower_shortcut(lowered, *kernel);
        std::ranges::move(
            lower(step.name, kernel->program, step.place, false, kernel->preface, rows_without_shortcut(*kernel)),
            std::back_inserter(lowered.variants));
      }
      if (const auto* product = std::get_if<ProductStep>(&step.work)) {
        lower_product(lowered, *product);
        stage(lowered, product->left);
        stage(lowered, product->right);
        if (product->scale) lowered.scaling = lower_scaling(*product, step.place);
      }
      if (const auto* nested = std::get_if<RegionStep>(&step.work)) {
        lowered.body = std::make_shared<LoweredEntry>(Lowering(nested->region->body, prefix_, modules_, thrift_).run());
        lowered.first_assertion = std::ssize(entry_.assertions);
        std::ranges::copy(lowered.body->assertions, std::back_inserter(entry_.assertions));
      }
      if (const auto* call = std::get_if<CallStep>(&step.work))
        for (const int operand : call->operands) stage(lowered, entry_.whole(operand));
      if (const auto* transfer = std::get_if<TransferStep>(&step.work);
          transfer != nullptr && step.place == Place::Host)
        stage(lowered, entry_.whole(transfer->from));
    }
    return std::move(entry_);
  }

 private:
  std::vector<Variant> lower(const std::string& name, const TileProgram& program, Place place, bool rarely_run,
                             const std::optional<TileProgram>& preface = {}, cuda::Rows rows = cuda::Rows::Any) {
    const std::string symbol = text("{}_{}", prefix_, name);
    if (place != Place::Device) return lower_kernel(modules_.host, symbol, program, entry_.buffers, rarely_run);
    return printed(cuda::lower_kernel(modules_.device, symbol, program, preface, entry_.buffers,
                                      rarely_run ? cuda::Effort::Least : thrift_.effort(), rows));
  }

  std::vector<Variant> printed(std::vector<Variant> variants) {
    modules_.cuda.take_from(modules_.device);
    for (Variant& variant : variants)
      for (Variant& kernel : variant.legs.empty() ? std::span(&variant, 1) : variant.legs)
        kernel.number = modules_.cuda.kernel_number(kernel.number);
    return variants;
  }

  void lower_product(LoweredStep& lowered, const ProductStep& product) {
    const cuda::ProductKernels kernels = cuda::kernels_for(*lowered.step, *entry_.program->schedule);
    const std::string symbol = text("{}_{}_product", prefix_, entry_.function().name);
    lowered.variants = printed(cuda::lower_product(modules_.device, symbol, product, entry_.buffers, kernels));
  }

  void lower_shortcut(LoweredStep& lowered, const KernelStep& kernel) {
    const bool finishes = finishes_totals(*kernel.shortcut);
    lowered.variants =
        lower(lowered.step->name + (finishes ? "_finish" : "_totals"), *kernel.shortcut, lowered.step->place, finishes);
    lowered.shortcuts = lowered.variants.size();
    if (finishes) lowered.variants[0].requirements.equal(kernel.takes_shortcut, 1);
  }

  void stage(LoweredStep& lowered, const BufferView& view) {
    std::optional<Staging>& staging = lowered.stagings.emplace_back();
    const Buffer source = entry_.buffers[view.buffer];
    if (source.storage != Buffer::Storage::Parameter || source.shape.empty()) return;

    // A conjugated operand must be column-major, so its copy is the transpose.
    Shape shape = view.shape;
    if (view.conjugated) swap_last_two(shape);
    Index own = make_index(shape, "i");
    Index in_copy = make_index(view.shape, "i");
    if (view.conjugated) swap_last_two(own);
    Index from = view.index;
    for (Size& position : from) position = substitute(position, in_copy, own);
    if (view.conjugated) swap_last_two(in_copy);

    const int number = static_cast<int>(entry_.buffers.size());
    const Size offset = entry_.scratch_offset(source.place) + lowered.staging_bytes;
    const Buffer& copy = entry_.buffers.emplace_back(
        Buffer{"staged", source.dtype, shape, source.place, Buffer::Storage::Temporary, 0, nullptr, offset});
    const Size is_needed = Size::variable(text("launch.staged{}", number), {0, 1});
    lowered.staging_bytes = lowered.staging_bytes + is_needed * ceil_divide(copy.bytes(), +INGOT_WORKSPACE_ALIGNMENT) *
                                                        +INGOT_WORKSPACE_ALIGNMENT;
    const TileProgram program = copy_program(view.buffer, from, number, shape, source.dtype);
    const std::string name = text("{}_stage_{}", entry_.function().name, source.name);
    staging = {
        view, {number, in_copy, view.shape, view.conjugated}, is_needed, lower(name, program, source.place, true)[0]};
  }

  std::optional<Variant> lower_scaling(const ProductStep& product, Place place) {
    if (product.scale.op() == Op::Constant && std::isnormal(std::abs(to_complex(product.scale.attributes().literal))))
      return std::nullopt;
    const Buffer& result = entry_.buffers[product.result];
    const Index index = make_index(result.shape, "i");
    TileProgram program = tile_over(index);
    const int element =
        program.add({.kind = TileOp::Kind::Load, .dtype = result.dtype, .buffer = product.result, .index = index});
    const int scale =
        program.add({.kind = TileOp::Kind::Immediate, .dtype = product.scale.dtype(), .node = product.scale});
    program.store(product.result, index,
                  program.add({TileOp::Kind::Map, result.dtype, {element, scale}, Op::Multiply}));
    return lower(entry_.function().name + "_scale", program, place, true)[0];
  }

  LoweredEntry entry_;
  const std::string& prefix_;
  Modules& modules_;
  const Thrift& thrift_;
};

}  // namespace

BufferView LoweredEntry::whole(int buffer) const {
  return {buffer, make_index(buffers[buffer].shape, "i"), buffers[buffer].shape};
}

LoweredEntry lower_entry(const Program& program, const std::string& prefix, Modules& modules) {
  return Lowering(program, prefix, modules, Thrift(program, modules.cuda)).run();
}

}  // namespace ingot::codegen::host
