// The second half of a call: the steps.
#include <ingot/module.h>

#include <algorithm>
#include <array>
#include <limits>

#include "codegen/host/checks.h"
#include "codegen/host/layouts.h"
#include "codegen/host/workspace.h"
#include "ir/index_map.h"
#include "ir/region.h"
#include "ir/traffic.h"

namespace ingot::codegen::host {
namespace {

int64_t routine_code(Routine routine) {
  constexpr auto codes = std::to_array<int64_t>({INGOT_FFT_FORWARD, INGOT_FFT_INVERSE, INGOT_FFT_REAL_FORWARD,
                                                 INGOT_FFT_REAL_INVERSE, 0, INGOT_GETRF, INGOT_GETRS, INGOT_POTRF,
                                                 INGOT_TRSM, INGOT_GEQRF, INGOT_UNGQR, INGOT_HEEV, INGOT_GESVD});
  return codes[static_cast<size_t>(routine)];
}

int64_t flags_of(const RoutineOptions& options) {
  const int64_t turned = options.conjugated ? INGOT_ADJOINT : INGOT_TRANSPOSED;
  return (options.upper ? INGOT_UPPER : 0) | (options.transposed ? turned : 0) |
         (options.unit_diagonal ? INGOT_UNIT_DIAGONAL : 0) | (options.on_the_right ? INGOT_ON_THE_RIGHT : 0) |
         (options.vectors ? INGOT_VECTORS : 0) | (options.full_matrices ? INGOT_FULL_MATRICES : 0);
}

class RunWriter {
 public:
  RunWriter(ModuleWriter& writer, const LoweredEntry& entry, Frame& frame)
      : writer_(writer), entry_(entry), frame_(frame) {}

  void write() {
    device_workspace_ = builder_.parameter("device_workspace", {DType::I64});
    host_workspace_ = builder_.parameter("host_workspace", {DType::I64});
    define_layouts(frame_, entry_);
    if (!entry_.assertions.empty()) watch_assertions();
    for (int position = 0; position < std::ssize(entry_.function().parameters); ++position)
      parameters_.push_back(frame_.address(position));
    write_steps(true);
    frame_.finish();
  }

 private:
  void write_steps(bool is_entry) {
    arrange_workspaces(writer_, frame_, entry_);
    for (const Buffer& buffer : entry_.buffers)
      addresses_.push_back(locate(buffer).named(scalar::user_name(buffer.name)));
    take_turns();
    for (int64_t number = 0; number < std::ssize(entry_.steps); ++number) {
      const LoweredStep& lowered = entry_.steps[number];
      const Step& step = *lowered.step;
      builder_.comment(text("{}: line {}", step.name, join(step.lines(entry_.function()))));
      const std::vector<Expr> choices = conditions_of(lowered);
      if (is_entry)
        ask(INGOT_RUNTIME_MEMBER(begin_step),
            {builder_.integer(number), frame_.size(bytes_moved(step, entry_.buffers))});
      if (step.is_kernel()) builder_.when(is_needed(step), [&] { launch_first(lowered.variants, choices); });
      if (const auto* call = std::get_if<CallStep>(&step.work)) call_library(lowered, *call);
      if (const auto* product = std::get_if<ProductStep>(&step.work))
        launch_first(lowered.variants, choices, [&] { multiply(lowered, *product); });
      if (const auto* transfer = std::get_if<TransferStep>(&step.work)) move(lowered, *transfer);
      if (const auto* nested = std::get_if<RegionStep>(&step.work)) repeat(lowered, *nested);
    }
  }

  // In every other trip, a carry and its twin have each other's memory.
  void take_turns() {
    for (size_t number = 0; number < entry_.buffers.size(); ++number) {
      if (const std::optional<int> carry = entry_.buffers[number].twin) {
        const Expr own = addresses_[number];
        addresses_[number] = select(is_odd_trip_, addresses_[*carry], own);
        addresses_[*carry] = select(is_odd_trip_, own, addresses_[*carry]);
      }
    }
  }

  // Whether the runtime may record the region's steps once, without knowing that they will be reached.
  Expr is_repeatable(const LoweredEntry& entry, const LoweredStep& step) {
    const Region& region = *std::get<RegionStep>(step.step->work).region;
    if (differs_by_trip(region)) return builder_.truth(false);
    Expr all;
    within_trip(frame_, entry, step, builder_.integer(0), [&] {
      all = all_checks_hold(frame_, step.body->function());
      for (const LoweredStep& inner : step.body->steps)
        if (inner.body) all = all & is_repeatable(*step.body, inner);
    });
    return all;
  }

  void repeat(const LoweredStep& lowered, const RegionStep& step) {
    const Region& region = *step.region;
    RunWriter inner(writer_, *lowered.body, frame_);
    const Expr own = workspace(lowered.step->place) + frame_.size(step.offset);
    inner.device_workspace_ = inner.host_workspace_ = own;
    std::tie(inner.device_failures_, inner.host_failures_) = std::tie(device_failures_, host_failures_);
    inner.has_unmade_checks_ = has_unmade_checks_ || region.flag;
    for (const std::optional<int> buffer : step.buffers)
      inner.parameters_.push_back(buffer ? addresses_[*buffer] : Expr());

    Expr state;
    Expr flags;
    if (region.flag) {
      state = builder_.array("state", DType::I64, 1);
      builder_.store(state, builder_.integer(0), {builder_.integer(0)});
      flags = select(is_repeatable(entry_, lowered), builder_.integer(0), +INGOT_REGION_VARIES) |
              (region.is_branch ? +INGOT_REGION_ONCE : 0);
    }
    const Expr trips = frame_.size(region.trips.value_or(std::numeric_limits<int64_t>::max()));
    // A kernel that makes all trips is launched in the last. The others may still have checks to make.
    const bool skips_trips =
        !inner.has_unmade_checks_ && std::ranges::any_of(region.body.schedule->steps, makes_all_trips);
    builder_.loop("trip", skips_trips ? maximum(trips - 1, 0) : builder_.integer(0), trips, builder_.integer(1),
                  [&](Expr trip) {
                    inner.is_odd_trip_ = equal(trip & 1, 1);
                    inner.is_last_trip_ = equal(trip, trips - 1);
                    if (region.flag) {
                      ask(INGOT_RUNTIME_MEMBER(next_trip), {inner.parameters_[*region.flag], flags, state});
                      builder_.break_if(equal(builder_.load(state, builder_.integer(0)), 0));
                    }
                    within_trip(frame_, entry_, lowered, trip, [&] {
                      if (!inner.entry_.assertions.empty())
                        frame_.define(Variant::first_ticket(),
                                      frame_.size(Variant::first_ticket() + lowered.first_assertion));
                      if (inner.has_unmade_checks_) require_checks(writer_, frame_, inner.entry_.function());
                      inner.write_steps(false);
                    });
                  },
                  {.may_break = region.flag.has_value()});
  }

  void ask(const char* member, size_t offset, std::vector<Expr> arguments) {
    frame_.return_if_failed(frame_.call(member, offset, std::move(arguments)));
  }

  // For the members that answer through their last argument.
  Expr ask_for_word(const char* member, size_t offset, std::vector<Expr> arguments) {
    const Expr answer = frame_.words("answer", {builder_.integer(0)});
    arguments.push_back(answer);
    ask(member, offset, std::move(arguments));
    return builder_.load(answer, builder_.integer(0));
  }

  Expr workspace(Place place) const { return place == Place::Device ? device_workspace_ : host_workspace_; }
  Expr is_staged(const Staging& staging) { return not_equal(frame_.size(staging.is_needed), 0); }

  Expr is_needed(const Step& step) {
    if (makes_all_trips(step)) return is_last_trip_;
    if (copies_from_twin(step, *entry_.program->schedule)) return is_last_trip_ & ~is_odd_trip_;
    // A copy of a donated parameter is not, where the library can work on the parameter itself.
    const std::vector<int> written = step.writes();
    return not_equal(frame_.size(written.size() == 1 ? entry_.buffers[written[0]].has_own_memory() : 1), 0);
  }

  void watch_assertions() {
    const Expr answer = frame_.words("watched", std::vector(3, builder_.integer(0)));
    const Expr list =
        builder_.symbol(describe_assertions(writer_, entry_).symbol, scalar::Type::opaque("const ingot_check* const"));
    ask(INGOT_RUNTIME_MEMBER(watch), {list, builder_.integer(std::ssize(entry_.assertions)), answer});
    device_failures_ = builder_.load(answer, builder_.integer(0)).named("device_failures");
    host_failures_ = builder_.load(answer, builder_.integer(1)).named("host_failures");
    frame_.define(Variant::first_ticket(), builder_.load(answer, builder_.integer(2)).named("first_ticket"));
  }

  Expr locate(const Buffer& buffer) {
    switch (buffer.storage) {
      case Buffer::Storage::Parameter: return parameters_[buffer.position];
      case Buffer::Storage::Result:
        return frame_.address(static_cast<int>(entry_.function().parameters.size()) + buffer.position);
      case Buffer::Storage::Temporary: {
        const Expr own = workspace(buffer.place) + frame_.size(buffer.offset);
        return buffer.donor ? select(frame_.is_zero(buffer.has_own_memory()), addresses_[*buffer.donor], own) : own;
      }
      case Buffer::Storage::Assertion: return builder_.integer(0);
      case Buffer::Storage::Constant: break;
    }
    const std::vector<std::byte>& contents = buffer.array->bytes;
    if (!writer_.constants.contains(buffer.array.get())) {
      const scalar::Global global{.name = text("{}_{}", writer_.prefix, buffer.name),
                                  .kind = scalar::Global::Kind::Bytes,
                                  .bytes = {reinterpret_cast<const char*>(contents.data()), contents.size()}};
      writer_.constants.emplace(buffer.array.get(),
                                std::pair(std::ssize(writer_.constants), writer_.modules.host.add_global(global)));
    }
    const auto& [number, global] = writer_.constants.at(buffer.array.get());
    const Expr bytes = builder_.symbol(global.symbol, scalar::Type::opaque("const void"));
    if (buffer.place == Place::Host) return convert(bytes, scalar::Type{DType::I64});
    return ask_for_word(INGOT_RUNTIME_MEMBER(constant),
                        {builder_.integer(number), bytes, builder_.integer(std::ssize(contents))});
  }

  Expr suits_call(const Variant& variant) {
    frame_.define_variables_of(variant);
    Expr addresses = builder_.integer(0);
    for (const int buffer : variant.requirements.aligned_buffers) addresses = addresses | addresses_[buffer];
    Expr suits = is_met(frame_, variant.requirements) & equal(addresses & 15, 0);
    for (const Variant& leg : variant.legs) suits = suits & suits_call(leg);
    if (variant.waiting_blocks == 0) return suits;
    const Expr room = ask_for_word(INGOT_RUNTIME_MEMBER(multiprocessors), {builder_.integer(variant.all_shared_bytes)});
    return suits & (frame_.size(variant.waiting_blocks) <= room);
  }

  // Worked out beforehand, the variants' conditions make one chain of `else if`.
  std::vector<Expr> conditions_of(const LoweredStep& lowered) {
    std::vector<Expr> conditions;
    conditions.reserve(lowered.variants.size());
    for (const Variant& variant : lowered.variants) conditions.push_back(suits_call(variant));
    const auto* kernel = std::get_if<KernelStep>(&lowered.step->work);
    if (kernel != nullptr && kernel->shortcut && kernel->shortcut->share.varies()) {
      Expr any = builder_.truth(false);
      for (const Expr condition : std::span(conditions).first(lowered.shortcuts)) any = any | condition;
      frame_.define(kernel->takes_shortcut, convert(any, DType::I64).named("takes_shortcut"));
    }
    return conditions;
  }

  void launch_first(
      std::span<const Variant> variants, const std::vector<Expr>& conditions, const Builder::Body& otherwise = [] {}) {
    const std::function<void(size_t)> try_from = [&](size_t i) {
      if (i == variants.size()) return otherwise();
      builder_.when(conditions[i], [&] { launch(variants[i]); }, [&] { try_from(i + 1); });
    };
    try_from(0);
  }

  std::vector<Expr> arguments_of(const Variant& variant, Place place) {
    std::vector<Expr> words;
    for (const Argument& argument : variant.arguments) {
      switch (argument.kind) {
        case Argument::Kind::Buffer: words.push_back(addresses_[argument.number]); break;
        case Argument::Kind::Size:
        case Argument::Kind::Reciprocal:
        case Argument::Kind::WideSize: words.push_back(frame_.size(argument.size)); break;
        case Argument::Kind::Immediate: words.push_back(frame_.immediate(argument.value).parts[argument.number]); break;
        case Argument::Kind::Scratch:
          words.push_back(workspace(place) + frame_.size(entry_.scratch_offset(place) + argument.size));
          break;
        case Argument::Kind::Counters: words.push_back(ask_for_word(INGOT_RUNTIME_MEMBER(counters), {})); break;
        case Argument::Kind::Failures:
          words.push_back(place == Place::Device ? device_failures_ : host_failures_);
          break;
        case Argument::Kind::Task: break;
      }
    }
    return words;
  }

  void launch(const Variant& variant) {
    for (const Variant& leg : variant.legs) launch(leg);
    if (!variant.legs.empty()) return;
    frame_.define_variables_of(variant);
    if (variant.rounds == 1) return launch_once(variant);
    builder_.loop("round", builder_.integer(0), frame_.size(variant.rounds), builder_.integer(1), [&](Expr round) {
      frame_.define(Variant::round_variable(), round);
      launch_once(variant);
    });
  }

  void launch_once(const Variant& variant) {
    const scalar::Function& function = *variant.function;
    if (function.kind == scalar::Function::Kind::CudaKernel) {
      const std::vector<Expr> arguments = arguments_of(variant, Place::Device);
      builder_.comment(function.name);
      const std::vector launch{builder_.integer(variant.number),     frame_.size(variant.blocks),
                               frame_.size(variant.threads),         builder_.integer(variant.shared_bytes),
                               frame_.words("arguments", arguments), builder_.integer(std::ssize(arguments))};
      return variant.starts_early ? ask(INGOT_RUNTIME_MEMBER(launch_early), launch)
                                  : ask(INGOT_RUNTIME_MEMBER(launch), launch);
    }
    const Expr task = builder_.symbol(function.name, scalar::Type::opaque("void"));
    ask(INGOT_RUNTIME_MEMBER(run_tasks),
        {task, frame_.size(variant.blocks), frame_.words("arguments", arguments_of(variant, Place::Host))});
  }

  // A tensor as ingot/module.h lays it out in words.
  std::vector<Expr> tensor_words(const BufferView& view) {
    const Buffer& buffer = entry_.buffers[view.buffer];
    const Layout layout = usable_layout(view, buffer);
    std::vector<Expr> words{addresses_[view.buffer] + frame_.size(layout.offset * byte_size(buffer.dtype))};
    for (const std::vector<Size>* sizes : {&view.shape, &layout.strides})
      for (const Size& size : *sizes) words.push_back(frame_.size(size));
    return words;
  }

  std::vector<Expr> operand_words(const BufferView& view, const std::optional<Staging>& staging) {
    std::vector<Expr> words = tensor_words(view);
    if (!staging) return words;
    const std::vector<Expr> staged = tensor_words(staging->copy);
    for (size_t i = 0; i < words.size(); ++i) words[i] = select(is_staged(*staging), staged[i], words[i]);
    return words;
  }

  void stage(const LoweredStep& lowered) {
    for (const std::optional<Staging>& staging : lowered.stagings)
      if (staging) builder_.when(is_staged(*staging), [&] { launch(staging->kernel); });
  }

  void multiply(const LoweredStep& lowered, const ProductStep& product) {
    stage(lowered);
    const Buffer& result = entry_.buffers[product.result];
    const Number one = make_constant(builder_, 1.0, DType::C128);
    Number scale = product.scale ? cast(frame_.immediate(product.scale), DType::C128, Processor::Cpu) : one;
    Expr scales_afterwards = builder_.truth(false);
    if (lowered.scaling) {
      const Expr magnitude = math("fabs", {scale.real()}) + math("fabs", {scale.imaginary()});
      scales_afterwards =
          ~((magnitude > 0) & (magnitude < std::numeric_limits<double>::infinity())).named("is_ordinary_scale");
      scale = select(scales_afterwards, one, scale);
    }
    const int64_t flags = (product.left.conjugated ? INGOT_CONJUGATE_LEFT : 0) |
                          (product.right.conjugated ? INGOT_CONJUGATE_RIGHT : 0) |
                          (writer_.options.tf32 ? INGOT_ALLOW_TF32 : 0);
    ask(INGOT_RUNTIME_MEMBER(matmul),
        {builder_.integer(dtype_code(result.dtype)), builder_.integer(std::ssize(result.shape)),
         frame_.words("left", operand_words(product.left, lowered.stagings[0])),
         frame_.words("right", operand_words(product.right, lowered.stagings[1])),
         frame_.words("product", tensor_words(entry_.whole(product.result))), builder_.integer(flags), scale.real(),
         scale.imaginary()});
    builder_.when(scales_afterwards, [&] { launch(*lowered.scaling); });
  }

  void call_library(const LoweredStep& lowered, const CallStep& step) {
    stage(lowered);
    const Attributes& attributes = step.call.attributes();
    std::vector<Expr> addresses;
    for (size_t i = 0; i < step.operands.size(); ++i)
      addresses.push_back(operand_words(entry_.whole(step.operands[i]), lowered.stagings[i])[0]);
    for (const int result : step.results)
      if (result != step.operands[0]) addresses.push_back(addresses_[result]);
    std::vector<Expr> numbers;
    for (const Size& size : attributes.sizes) numbers.push_back(frame_.size(size));
    if (attributes.routine == Routine::Argsort)
      return ask(INGOT_RUNTIME_MEMBER(argsort), {builder_.integer(dtype_code(step.call[0].dtype())), numbers[0],
                                                 numbers[1], addresses[0], addresses[1], addresses[2]});
    const Expr sizes = frame_.words("sizes", numbers);
    const Expr routine = builder_.integer(routine_code(attributes.routine));
    if (works_in_place(attributes.routine))
      ask(INGOT_RUNTIME_MEMBER(lapack),
          {routine, builder_.integer(dtype_code(step.call.dtype())), builder_.integer(flags_of(attributes.options)),
           sizes, frame_.words("addresses", addresses)});
    else
      ask(INGOT_RUNTIME_MEMBER(fft), {routine, builder_.integer(dtype_code(complex_dtype(step.call.dtype()))),
                                      builder_.integer(std::ssize(numbers)), sizes, addresses[0], addresses[1]});
  }

  void move(const LoweredStep& lowered, const TransferStep& transfer) {
    stage(lowered);
    const bool is_upload = lowered.step->place == Place::Device;
    const int on_host = is_upload ? transfer.from : transfer.to;
    const Buffer& buffer = entry_.buffers[on_host];
    const Expr on_device =
        is_upload ? addresses_[transfer.to] : operand_words(entry_.whole(transfer.from), lowered.stagings[0])[0];
    const std::vector arguments{builder_.integer(byte_size(buffer.dtype)), builder_.integer(std::ssize(buffer.shape)),
                                frame_.words("host", tensor_words(entry_.whole(on_host))), on_device};
    is_upload ? ask(INGOT_RUNTIME_MEMBER(upload), arguments) : ask(INGOT_RUNTIME_MEMBER(download), arguments);
  }

  ModuleWriter& writer_;
  const LoweredEntry& entry_;
  Frame& frame_;
  Builder& builder_ = frame_.builder();
  Expr device_workspace_, host_workspace_, device_failures_, host_failures_;
  Expr is_odd_trip_, is_last_trip_;  // of the region whose body this is
  std::vector<Expr> parameters_;     // their addresses
  std::vector<Expr> addresses_;      // by buffer
  bool has_unmade_checks_ = false;   // that the plan could not know to be reached
};

}  // namespace

const scalar::Function& write_run(ModuleWriter& writer, const LoweredEntry& entry) {
  scalar::Function& function = writer.modules.host.add_function(text("{}_{}_run", writer.prefix, entry.function().name),
                                                                scalar::Function::Kind::Internal);
  Frame frame(function, entry.function());
  RunWriter(writer, entry, frame).write();
  return function;
}

}  // namespace ingot::codegen::host
