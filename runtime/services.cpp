#include "runtime/services.h"

#include "runtime/context.h"
#include "runtime/matmul.h"
#include "runtime/regions.h"
#include "runtime/transfer.h"

namespace ingot::runtime {
namespace {

template <bool StartsEarly>
ingot_status launch(ingot_context* context, int64_t kernel, int64_t blocks, int64_t threads, int64_t shared_bytes,
                    const int64_t* arguments, int64_t argument_count) {
  return context->errors().guard([&] {
    if (blocks != 0)
      context->device().launch(kernel, {blocks, threads, shared_bytes, StartsEarly},
                               {arguments, arguments + argument_count});
  });
}

}  // namespace

// Generated code cannot be unwound, so every exception stops here.
constinit const ingot_runtime services = {
    .struct_size = sizeof(ingot_runtime),

    .fail = [](ingot_context* context, const ingot_check* check,
               const int64_t* numbers) { return context->errors().record(*check, numbers); },

    .begin_step = [](ingot_context* context, int64_t step,
                     int64_t bytes) { return context->errors().guard([&] { context->begin_step(step, bytes); }); },

    .launch = launch<false>,

    .run_tasks =
        [](ingot_context* context, ingot_task task, int64_t task_count, const int64_t* arguments) {
          return context->errors().guard([&] { context->run_tasks(task, task_count, arguments); });
        },

    .upload =
        [](ingot_context* context, int64_t element_bytes, int64_t rank, const int64_t* host, int64_t address) {
          return context->errors().guard(
              [&] { upload(context->device(), {host, rank, element_bytes}, address, context->staging()); });
        },

    .download =
        [](ingot_context* context, int64_t element_bytes, int64_t rank, const int64_t* host, int64_t address) {
          return context->errors().guard(
              [&] { download(context->device(), {host, rank, element_bytes}, address, context->staging()); });
        },

    .matmul =
        [](ingot_context* context, int64_t dtype, int64_t rank, const int64_t* left, const int64_t* right,
           const int64_t* product, int64_t flags, double scale_real, double scale_imaginary) {
          const int64_t bytes = byte_size(DType{dtype});
          return context->errors().guard([&] {
            matmul(context->device(), DType{dtype}, {left, rank, bytes}, {right, rank, bytes}, {product, rank, bytes},
                   flags, {scale_real, scale_imaginary});
          });
        },

    .constant =
        [](ingot_context* context, int64_t index, const void* bytes, int64_t size, int64_t* address) {
          return context->errors().guard([&] { *address = context->constant(index, bytes, size); });
        },

    .counters = [](ingot_context* context,
                   int64_t* address) { return context->errors().guard([&] { *address = context->counters(); }); },

    .call = ingot_call,
    .prepare = ingot_prepare,
    .workspace_size = ingot_workspace_size,
    .result_shapes = ingot_result_shapes,

    .fft =
        [](ingot_context* context, int64_t kind, int64_t dtype, int64_t size_count, const int64_t* sizes, int64_t input,
           int64_t output) {
          return context->errors().guard(
              [&] { fft(context->device(), kind, DType{dtype}, {sizes, sizes + size_count}, input, output); });
        },

    .lapack =
        [](ingot_context* context, int64_t routine, int64_t dtype, int64_t flags, const int64_t* sizes,
           const int64_t* addresses) {
          return context->errors().guard(
              [&] { lapack(context->device(), Routine{routine}, DType{dtype}, flags, sizes, addresses); });
        },

    .watch =
        [](ingot_context* context, const ingot_check* const* assertions, int64_t count, int64_t* answer) {
          return context->errors().guard([&] { context->watcher().watch({assertions, assertions + count}, answer); });
        },

    .argsort =
        [](ingot_context* context, int64_t dtype, int64_t rows, int64_t length, int64_t keys, int64_t positions,
           int64_t scratch) {
          return context->errors().guard(
              [&] { argsort(context->device(), {DType{dtype}, rows, length, keys, positions, scratch}); });
        },

    .next_trip =
        [](ingot_context* context, int64_t flag, int64_t flags, int64_t* trip) {
          return context->errors().guard(
              [&] { *trip = next_trip(context->device(), context->watcher(), flag, flags, *trip); });
        },

    .launch_early = launch<true>,

    .arrange =
        [](ingot_context* context, int64_t count, int64_t open_count, const int64_t* lifetimes, const int64_t* bytes,
           int64_t* answer) {
          return context->errors().guard([&] {
            std::ranges::copy(
                context->arranger().arrange(open_count, std::span(lifetimes, 2 * count), std::span(bytes, count)),
                answer);
          });
        },

    .multiprocessors =
        [](ingot_context* context, int64_t shared_bytes, int64_t* count) {
          return context->errors().guard([&] { *count = context->device().multiprocessors(shared_bytes); });
        },
};

}  // namespace ingot::runtime
