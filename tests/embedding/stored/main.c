/* An application of Ingot 0.1, which must keep working. Do not change it: make.sh tells what was made from it. */
#include <stdio.h>
#include <stdlib.h>

#include "stored.h"

static const DLDataType f32 = {kDLFloat, 32, 1}, c64 = {kDLComplex, 64, 1}, i64 = {kDLInt, 64, 1};
static ingot_context* context;
static DLDevice device;

static void check(ingot_status status) {
  if (status == INGOT_OK) return;
  fprintf(stderr, "error: %s\n", ingot_context_error(context)->message);
  exit(EXIT_FAILURE);
}

static size_t bytes(const DLTensor* tensor) {
  size_t count = tensor->dtype.bits / 8;
  for (int axis = 0; axis < tensor->ndim; ++axis) count *= tensor->shape[axis];
  return count;
}

static DLTensor make(DLDataType dtype, int rank, int64_t* shape, const void* contents) {
  DLTensor tensor = {.device = device, .ndim = rank, .dtype = dtype, .shape = shape};
  check(ingot_allocate(context, bytes(&tensor), &tensor.data));
  if (contents) check(ingot_upload(context, tensor.data, contents, bytes(&tensor)));
  return tensor;
}

static void show(const char* name, const DLTensor* tensor) {
  float floats[4];
  int64_t integers[2];
  const int is_integer = tensor->dtype.code == kDLInt;
  check(ingot_download(context, is_integer ? (void*)integers : (void*)floats, tensor->data, bytes(tensor)));
  printf("%s:", name);
  for (size_t i = 0; i < bytes(tensor) / (is_integer ? 8 : 4); ++i)
    printf(" %g", (is_integer ? (double)integers[i] : floats[i]) + 0.0);
  printf("\n");
}

static void show_failure(ingot_status status) {
  const ingot_error* error = ingot_context_error(context);
  printf("status %d at %s:%d\n", status, error->file ? error->file : "", (int)error->line);
}

static void total(void) {
  static float numbers[20000];
  for (int i = 0; i < 20000; ++i) numbers[i] = (float)(i % 4);
  float sum = 0;
  int64_t count = 10000, every_other = 2;
  const DLTensor x = {numbers, {kDLCPU, 0}, 1, f32, &count, &every_other, 0};
  const DLTensor result = {.data = &sum, .device = x.device, .dtype = f32};
  check(stored_total(context, &x, 0.5, &result));
  printf("total: %g\n", sum);
}

static void libraries(void) {
  const float matrix[] = {2, 1, 0, 4}, singular[] = {1, 1, 1, 1}, vector[] = {5, 4};
  int64_t shape[] = {2, 2}, sizes[5];
  size_t workspace = 0;
  const DLTensor a = make(f32, 2, shape, matrix), x = make(f32, 1, shape, vector);
  check(stored_libraries_shapes(context, &a, &x, sizes));
  check(stored_libraries_workspace(context, &a, &x, &workspace));
  check(stored_libraries_prepare(context, &a, &x));
  const DLTensor square = make(f32, 2, sizes, NULL), solution = make(f32, 1, sizes + 2, NULL),
                 spectrum = make(c64, 1, sizes + 3, NULL), order = make(i64, 1, sizes + 4, NULL);
  for (int i = 0; i < 4; ++i) check(stored_libraries(context, &a, &x, &square, &solution, &spectrum, &order));
  check(ingot_context_sync(context));
  show("square", &square);
  show("solution", &solution);
  show("spectrum", &spectrum);
  show("order", &order);

  check(ingot_upload(context, a.data, singular, sizeof singular));
  check(stored_libraries(context, &a, &x, &square, &solution, &spectrum, &order));
  show_failure(ingot_context_sync(context));
}

static void halve(void) {
  const float start[] = {8, 64, 3, 1};
  int64_t length = 4;
  const DLTensor x = make(f32, 1, &length, start);
  const ingot_value values[] = {{INGOT_VALUE_TENSOR, {.tensor = &x}}, {INGOT_VALUE_INTEGER, {.integer = 1}}};
  check(ingot_call(context, ingot_find_entry(stored_module(), "halve"), values, 2));
  show("halved", &x);
  show_failure(stored_halve(context, &x, 0));
}

int main(void) {
  device.device_type = (DLDeviceType)stored_module()->device_type;
  const ingot_context_options options = {.struct_size = sizeof options, .device = device};
  check(ingot_context_create(&options, &context));
  total();
  libraries();
  halve();
  ingot_context_destroy(context);
  return EXIT_SUCCESS;
}
