#include "runtime/cuda/libraries.h"

#include <utility>

#include "runtime/cuda/solvers.h"

namespace ingot::runtime {

Cublas& Libraries::cublas() {
  if (!cublas_) {
    stream_.require_no_capture("a cuBLAS handle");
    cublas_ = std::make_shared<Cublas>(device_, context_);
  }
  return *cublas_;
}

Cusolver& Libraries::cusolver() {
  if (!cusolver_) {
    stream_.require_no_capture("a cuSOLVER handle");
    cusolver_ = std::make_shared<Cusolver>(context_);
  }
  return *cusolver_;
}

Helpers& Libraries::helpers() {
  if (!helpers_) helpers_ = context_.own(new Helpers(context_.gpu()), std::default_delete<Helpers>());
  device_.hold(helpers_);
  return *helpers_;
}

FftPlan& Libraries::plan(const FftShape& shape) {
  std::shared_ptr<FftPlan>* known = plans_.find(shape);
  if (!known) {
    stream_.require_no_capture("a cuFFT plan");
    auto made = context_.own(new FftPlan(shape), std::default_delete<FftPlan>());
    // Work that is held back may need the plan that makes room.
    if (plans_.is_full()) device_.yield_to_host();
    known = &(plans_.use(shape, [&](auto& evicted) { device_.retire(std::move(evicted)); }) = std::move(made));
  }
  device_.hold(*known);
  return **known;
}

void Libraries::warm_up(size_t bytes, const auto& work) {
  Resource memory = device_.allocate(bytes);
  check(driver().cuMemsetD8Async(to_address(memory.get()), 0, bytes, stream_.queue()), "warm a library up");
  work(to_address(memory.get()));
  device_.free(std::move(memory));
}

void Libraries::set_up(const Gemm& gemm) {
  Cublas& handle = cublas();
  if (should_warm_up()) handle.warm_up(gemm.dtype, stream_.queue());
}

void Libraries::set_up(const Fft& fft) {
  const FftShape& shape = fft.shape;
  const FftShape::Layout from = shape.input(), to = shape.output();
  FftPlan& chosen = plan(shape);
  // The real data of a prepared call may turn out to be misaligned.
  const Fft worst{shape, from.is_real ? from.element_bytes : 0, to.is_real ? to.element_bytes : 0};
  Pass rehearsal;
  chosen.run(rehearsal, device_.issue() == Issue::Never ? worst : fft);
  reserve_scratch(rehearsal);
  // Even a first call is captured, if it has a region.
  if (chosen.has_run() || stream_.is_capturing()) return;

  Pass layout;
  const Array input = layout.take(1, from.bytes), output = layout.take(1, to.bytes);
  warm_up(layout.bytes(),
          [&](int64_t zeros) { issue(Fft{shape, zeros + input.address, zeros + output.address}, stream_.queue()); });
}

void Libraries::set_up(const Lapack& problem) {
  Pass rehearsal;
  solve(*this, rehearsal, problem);
  reserve_scratch(rehearsal);
  if (!should_warm_up() || !is_capturable(problem) || has_solved_.use(problem)) return;

  Pass layout;
  Lapack trial = problem;
  for (Array* array : trial.arrays()) *array = layout.take(trial.batch, array->bytes);
  warm_up(layout.bytes(), [&](int64_t zeros) {
    for (Array* array : trial.arrays())
      if (array->bytes > 0) array->address += zeros;
    issue(trial, stream_.queue());
  });
}

void Libraries::set_up(const Sort& sort) {
  if (!sorter_) sorter_ = context_.own(new Sorter(context_.gpu()), std::default_delete<Sorter>());
  device_.hold(sorter_);
  sorter_->argsort(Pass(), sort);
}

void Libraries::issue(const Gemm& gemm, CUstream stream) { cublas().gemm(gemm, stream); }

void Libraries::issue(const Fft& fft, CUstream stream) {
  Pass pass = begin_pass(stream);
  plan(fft.shape).run(pass, fft);
}

void Libraries::issue(const Lapack& problem, CUstream stream) {
  Pass pass = begin_pass(stream);
  solve(*this, pass, problem);
  has_solved_.use(problem) = true;
}

void Libraries::issue(const Sort& sort, CUstream stream) { sorter_->argsort(begin_pass(stream), sort); }

void Libraries::hold_handles() {
  if (cublas_) device_.hold(cublas_);
  if (cusolver_) device_.hold(cusolver_);
}

void Libraries::release() {
  plans_.clear([&](auto& plan) { device_.retire(std::move(plan)); });
  has_solved_.clear();
  scratch_.release();
  device_.retire(std::exchange(cublas_, nullptr));
  device_.retire(std::exchange(cusolver_, nullptr));
  device_.retire(std::exchange(helpers_, nullptr));
  device_.retire(std::exchange(sorter_, nullptr));
  device_.retire(std::exchange(host_scratch_, nullptr));
}

void Libraries::reserve_scratch(const Pass& rehearsal) {
  scratch_.reserve(rehearsal.bytes());
  if (rehearsal.host_bytes() == 0) return;
  if (!host_scratch_ || host_scratch_->size() < rehearsal.host_bytes()) {
    auto larger = std::make_shared<std::vector<char>>(rehearsal.host_bytes());
    if (Resource smaller = std::exchange(host_scratch_, larger)) device_.retire(std::move(smaller));
  }
  device_.hold(host_scratch_);
}

// The scratch may have moved since the work was set up, for the sake of later work in the same segment.
Pass Libraries::begin_pass(CUstream stream) const {
  return {stream, scratch_.address(), host_scratch_ ? to_address(host_scratch_->data()) : 0};
}

bool Libraries::should_warm_up() { return device_.issue() == Issue::Never && !stream_.is_capturing(); }

}  // namespace ingot::runtime
