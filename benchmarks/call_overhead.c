/* call_overhead [CALLS [SHAPES]]: the CPU time of a repeated call of ten kernels, and the memory that calls leave. */
#define _POSIX_C_SOURCE 200809L  // NOLINT(readability-identifier-naming)
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "overhead.h"

/* A burst is far shorter than the launch queue, so no call waits for the GPU. */
enum { BURST = 20, LENGTH = 1 << 12, WARM_UP_CALLS = 100 };

/* CUDA's driver, bound by hand so that this builds without the toolkit. Each function returns 0 for success. */
static struct {
  int (*initialize)(unsigned flags);
  int (*retain_context)(void** context, int device);
  int (*push_context)(void* context);
  int (*create_stream)(void** stream, unsigned flags);
  int (*allocate)(void** memory, size_t bytes);
  int (*free)(void* memory);
  int (*measure_memory)(size_t* free_bytes, size_t* total_bytes);
} driver;

static void require(int holds, const char* complaint) {
  if (holds) return;
  fprintf(stderr, "call_overhead: %s\n", complaint);
  exit(EXIT_FAILURE);
}

static void check(const ingot_context* context, ingot_status status) {
  if (status != INGOT_OK) require(0, ingot_context_error(context)->message);
}

/* `version` is the CUDA release whose prototype is declared above. */
static void find_in_driver(void* function, const char* name, int version) {
  int (*find)(const char* name, void* function, int version, uint64_t flags, void* reason) = NULL;
  void* library = dlopen("libcuda.so.1", RTLD_NOW);
  if (library) *(void**)&find = dlsym(library, "cuGetProcAddress_v2");
  if (!find) require(0, dlerror());
  int reason = 0;
  require(!find(name, function, version, 0, &reason) && reason == 0, "the driver lacks a function");
}

/* Makes the first GPU current, as an application would have, and returns a stream on it. */
static void* start_cuda(void) {
  find_in_driver(&driver.initialize, "cuInit", 2000);
  find_in_driver(&driver.retain_context, "cuDevicePrimaryCtxRetain", 7000);
  find_in_driver(&driver.push_context, "cuCtxPushCurrent", 4000);
  find_in_driver(&driver.create_stream, "cuStreamCreate", 2000);
  find_in_driver(&driver.allocate, "cuMemAlloc", 3020);
  find_in_driver(&driver.free, "cuMemFree", 3020);
  find_in_driver(&driver.measure_memory, "cuMemGetInfo", 3020);
  const unsigned non_blocking = 1;
  void *context = NULL, *stream = NULL;
  require(!driver.initialize(0) && !driver.retain_context(&context, 0) && !driver.push_context(context) &&
              !driver.create_stream(&stream, non_blocking),
          "could not start the GPU");
  return stream;
}

static void* counted_allocate(void* held_bytes, size_t bytes, void* stream) {
  (void)stream;
  void* memory = NULL;
  if (driver.allocate(&memory, bytes)) return NULL;
  *(size_t*)held_bytes += bytes;
  return memory;
}

static void counted_free(void* held_bytes, void* memory, size_t bytes, void* stream) {
  (void)stream; /* cuMemFree waits for queued work */
  require(!driver.free(memory), "could not free device memory");
  *(size_t*)held_bytes -= bytes;
}

static size_t resident_bytes(void) {
  FILE* file = fopen("/proc/self/statm", "r");
  size_t pages = 0;
  require(file && fscanf(file, "%*s %zu", &pages) == 1, "could not read /proc/self/statm");
  fclose(file);
  return pages * sysconf(_SC_PAGESIZE);
}

static void report_memory(long count, const char* what, size_t held_bytes) {
  size_t free_bytes = 0, total_bytes = 0;
  require(!driver.measure_memory(&free_bytes, &total_bytes), "could not measure device memory");
  printf("after %7ld %-14s %12zu %14zu %16zu\n", count, what, resident_bytes() / 1024, held_bytes / 1024,
         (total_bytes - free_bytes) / 1024);
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec * 1e-9;
}

/* The microseconds that each call of a burst took. */
static double burst(ingot_context* context, const DLTensor* x, const DLTensor* y) {
  const double start = now();
  for (int i = 0; i < BURST; ++i) check(context, overhead_chain(context, x, x, y));
  const double seconds = now() - start;
  check(context, ingot_context_sync(context));
  return seconds * 1e6 / BURST;
}

/* x is all ones, and each of ten trips doubles it. */
static void check_result(ingot_context* context, const DLTensor* y) {
  float first = 0;
  check(context, ingot_download(context, &first, y->data, sizeof first));
  require(first == 1024, "the result is wrong");
}

static int ascending(const void* a, const void* b) {
  return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

int main(int argc, char** argv) {
  const long bursts = (argc > 1 ? strtol(argv[1], NULL, 10) : 100000) / BURST;
  const long shapes = argc > 2 ? strtol(argv[2], NULL, 10) : 1000;
  require(argc <= 3 && bursts > 0 && shapes > 0 && shapes < LENGTH, "usage: call_overhead [CALLS [SHAPES]]");
  double* microseconds = calloc(bursts, sizeof *microseconds);
  require(microseconds != NULL, "out of memory");

  size_t held_bytes = 0;
  const ingot_context_options options = {.struct_size = sizeof options,
                                         .device = {kDLCUDA, 0},
                                         .stream = start_cuda(),
                                         .allocator = {counted_allocate, counted_free, &held_bytes}};
  ingot_context* context = NULL;
  check(NULL, ingot_context_create(&options, &context));

  static float ones[LENGTH];
  for (int i = 0; i < LENGTH; ++i) ones[i] = 1;
  int64_t length = LENGTH;
  DLTensor x = {.device = options.device, .ndim = 1, .dtype = {kDLFloat, 32, 1}, .shape = &length};
  DLTensor y = x;
  check(context, ingot_allocate(context, sizeof ones, &x.data));
  check(context, ingot_allocate(context, sizeof ones, &y.data));
  check(context, ingot_upload(context, x.data, ones, sizeof ones));

  printf("%-28s %12s %14s %16s\n", "memory in KiB", "host RSS", "allocator", "whole device");
  for (int i = 0; i < WARM_UP_CALLS / BURST; ++i) burst(context, &x, &y);
  report_memory(WARM_UP_CALLS, "warm-up calls", held_bytes);

  for (long i = 0; i < bursts; ++i) microseconds[i] = burst(context, &x, &y);
  check_result(context, &y);
  report_memory(bursts * BURST, "calls", held_bytes);

  /* Each shape repeats, so that it earns a CUDA graph. */
  for (long i = 0; i < shapes; ++i) {
    length = LENGTH - (shapes - i) * ((LENGTH - 1) / shapes);
    burst(context, &x, &y);
    check_result(context, &y);
  }
  report_memory(shapes, "shapes", held_bytes);

  qsort(microseconds, bursts, sizeof *microseconds, ascending);
  printf("\nCPU microseconds for a call: median %.2f, 10th percentile %.2f, 90th %.2f\n", microseconds[bursts / 2],
         microseconds[bursts / 10], microseconds[bursts * 9 / 10]);

  free(microseconds);
  check(context, ingot_free(context, x.data));
  check(context, ingot_free(context, y.data));
  ingot_context_destroy(context);
  require(held_bytes == 0, "the context kept device memory after it was destroyed");
  return EXIT_SUCCESS;
}
