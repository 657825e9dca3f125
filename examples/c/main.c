/* Calls a compiled graph from C99, on the CPU or the GPU, whichever it was compiled for. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "rows.h"

enum { ROWS = 4, COLUMNS = 1000 };

static void check(const ingot_context* context, ingot_status status) {
  if (status == INGOT_OK) return;
  fprintf(stderr, "error: %s\n", ingot_context_error(context)->message);
  exit(EXIT_FAILURE);
}

static int is_standard(const float* row) {
  double sum = 0, squares = 0;
  for (int j = 0; j < COLUMNS; ++j) {
    sum += row[j];
    squares += row[j] * row[j];
  }
  printf("mean %+.4f, variance %.4f\n", sum / COLUMNS, squares / COLUMNS);
  return fabs(sum / COLUMNS) < 1e-4 && fabs(squares / COLUMNS - 1) < 1e-4;
}

int main(void) {
  static float samples[ROWS][COLUMNS], standardized[ROWS][COLUMNS];
  for (int i = 0; i < ROWS; ++i)
    for (int j = 0; j < COLUMNS; ++j) samples[i][j] = 10.0f * i + (i + 1) * sinf(j);

  const DLDevice device = {(DLDeviceType)rows_module()->device_type, 0};
  const ingot_context_options options = {.struct_size = sizeof options, .device = device};
  ingot_context* context = NULL;
  check(NULL, ingot_context_create(&options, &context));

  /* Any memory on the device will do, such as cudaMalloc's. A tensor without strides is dense and row-major. */
  int64_t shape[] = {ROWS, COLUMNS};
  DLTensor x = {.device = device, .ndim = 2, .dtype = {kDLFloat, 32, 1}, .shape = shape};
  DLTensor y = x;
  check(context, ingot_allocate(context, sizeof samples, &x.data));
  check(context, ingot_allocate(context, sizeof standardized, &y.data));

  check(context, ingot_upload(context, x.data, samples, sizeof samples));
  check(context, rows_standardize(context, &x, 1e-6, &y));
  check(context, ingot_download(context, standardized, y.data, sizeof standardized));

  check(context, ingot_free(context, x.data));
  check(context, ingot_free(context, y.data));
  ingot_context_destroy(context);

  for (int i = 0; i < ROWS; ++i)
    if (!is_standard(standardized[i])) return EXIT_FAILURE;
  return EXIT_SUCCESS;
}
