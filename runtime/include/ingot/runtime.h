/* Ingot's runtime: what an application calls to run compiled modules. C99.
 *
 * No function aborts, prints or throws. A struct with a `struct_size` only ever grows at its end. */
#ifndef INGOT_RUNTIME_H
#define INGOT_RUNTIME_H

#include <dlpack/dlpack.h>
#include <stddef.h>
#include <stdint.h>

#define INGOT_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

typedef enum ingot_status {
  INGOT_OK = 0,
  INGOT_INVALID_ARGUMENT = 1, /* a wrong count, type, rank, size, device or overlap */
  INGOT_CHECK_FAILED = 2,     /* the graph file's own condition does not hold for these sizes or scalars */
  INGOT_NO_DEVICE = 3,        /* no driver, no such GPU, or no code in the module for it */
  INGOT_MISSING_LIBRARY = 4,
  INGOT_OUT_OF_MEMORY = 5,
  INGOT_DEVICE_ERROR = 6,        /* the driver or a library reported a failure */
  INGOT_INCOMPATIBLE_MODULE = 7, /* built for another target, or by a later Ingot */
  INGOT_INTERNAL_ERROR = 8,
  /* Failures that depend on a tensor's values. The next ingot_context_sync reports the first, and clears it. */
  INGOT_SINGULAR = 9,
  INGOT_NOT_POSITIVE_DEFINITE = 10,
  INGOT_NO_CONVERGENCE = 11,
  INGOT_INDEX_OUT_OF_RANGE = 12,
  INGOT_ASSERTION_FAILED = 13
} ingot_status;

typedef struct ingot_error {
  size_t struct_size;
  ingot_status status;
  const char* message;
  const char* file; /* the graph file at fault, or NULL */
  int64_t line, column;
  int64_t batch_index; /* of a failure that depends on values, the first member that failed, row-major; else -1 */
} ingot_error;

/* One device and one stream. It owns library handles, loaded kernels and the workspace, and serves one thread at a
 * time. */
typedef struct ingot_context ingot_context;

/* Where a context gets memory on its device: workspaces, constants, and what ingot_allocate hands out. Both functions
 * are called on the thread that uses the context, and get its stream. Work that uses freed memory may still be queued
 * on that stream. Nothing but ingot_allocate asks for memory while the stream is being captured. What a captured graph
 * still uses when the context is destroyed is never given back, so destroy such graphs first. */
typedef struct ingot_allocator {
  void* (*allocate)(void* state, size_t bytes, void* stream); /* aligned to 256 bytes; NULL if there is none */
  void (*free)(void* state, void* memory, size_t bytes, void* stream);
  void* state;
} ingot_allocator;

typedef struct ingot_context_options {
  size_t struct_size;
  DLDevice device;           /* kDLCPU or kDLCUDA */
  void* stream;              /* a cudaStream_t; NULL is the default stream */
  int64_t threads;           /* for CPU kernels and FFTs; 0 takes every core that the process may use */
  ingot_allocator allocator; /* all zeros for the driver's, or the C library's */
} ingot_context_options;

INGOT_API ingot_status ingot_context_create(const ingot_context_options* options, ingot_context** context);
/* Waits, and frees what ingot_allocate handed out too. Graphs that the caller captured stay valid. */
INGOT_API void ingot_context_destroy(ingot_context* context);
/* Waits for all work that the context has queued, and reports a failure that depends on values. */
INGOT_API ingot_status ingot_context_sync(ingot_context* context);
/* Later work goes to this stream, and follows what the context queued on the old one, which may be gone by now. If
 * the new one is being captured, it waits for that work here. */
INGOT_API ingot_status ingot_context_set_stream(ingot_context* context, void* stream);
/* Waits, then gives back workspaces, graphs, kernels, handles and plans, except what a caller's captured graph still
 * uses. Call it before unloading a module that nvcc built, whose kernels go with it. */
INGOT_API ingot_status ingot_context_release_caches(ingot_context* context);
/* The last failure, valid until the next call on the context. Given NULL, this thread's last failure that had no
 * context. */
INGOT_API const ingot_error* ingot_context_error(const ingot_context* context);

/* Calls */

/* See ingot/module.h. */
typedef struct ingot_module ingot_module;
typedef struct ingot_entry ingot_entry;

/* NULL if the module has none of this name. */
INGOT_API const ingot_entry* ingot_find_entry(const ingot_module* module, const char* name);

typedef enum ingot_value_kind {
  INGOT_VALUE_TENSOR = 0,
  INGOT_VALUE_INTEGER = 1, /* bool too */
  INGOT_VALUE_UNSIGNED = 2,
  INGOT_VALUE_REAL = 3,
  INGOT_VALUE_COMPLEX = 4
} ingot_value_kind;

/* A scalar is accepted for a parameter of its own kind or a higher one; an integer must fit. */
typedef struct ingot_value {
  ingot_value_kind kind;
  union {
    const DLTensor* tensor;
    int64_t integer;
    uint64_t unsigned_integer;
    double real;
    double parts[2];
  } as;
} ingot_value;

/* Checks the arguments and queues the entry's work. `values` holds the parameters, then the results, which the caller
 * owns and which are dense and row-major; tuples are flattened depth first. Nothing is written if a check fails.
 *
 * If the stream is being captured the work joins that graph, unless the host has a part in it or it needs
 * ingot_prepare first; a refusal leaves the capture valid. The graph shares the context's workspace, so it must not run
 * at the same time as the context's other work. */
INGOT_API ingot_status ingot_call(ingot_context* context, const ingot_entry* entry, const ingot_value* values,
                                  size_t count);

/* Takes the parameters alone, and looks at no tensor's data or device. Afterwards a call with the same sizes, strides
 * and integers allocates nothing, creates no handle, and can be captured by the caller. */
INGOT_API ingot_status ingot_prepare(ingot_context* context, const ingot_entry* entry, const ingot_value* parameters,
                                     size_t count);

/* The bytes of workspace on the context's device that a call with these parameters takes. */
INGOT_API ingot_status ingot_workspace_size(ingot_context* context, const ingot_entry* entry,
                                            const ingot_value* parameters, size_t count, size_t* bytes);

/* Writes the sizes of all results, one result after another. No tensor's data or device is looked at. */
INGOT_API ingot_status ingot_result_shapes(ingot_context* context, const ingot_entry* entry,
                                           const ingot_value* parameters, size_t count, int64_t* sizes);

/* Memory on the context's device, for callers that have none of their own. */

INGOT_API ingot_status ingot_allocate(ingot_context* context, size_t bytes, void** memory);
INGOT_API ingot_status ingot_free(ingot_context* context, void* memory);
/* Both return once the copy is done. */
INGOT_API ingot_status ingot_upload(ingot_context* context, void* device, const void* host, size_t bytes);
INGOT_API ingot_status ingot_download(ingot_context* context, void* host, const void* device, size_t bytes);

/* Measurement */

typedef struct ingot_step_profile {
  double seconds;
  int64_t bytes; /* the least that the step must read and write */
} ingot_step_profile;

/* After a warm-up, makes the call `repeats` times back to back. Gives the median time of each of the entry's steps,
 * even if it then reports a failure that depends on values, as ingot_context_sync does. */
INGOT_API ingot_status ingot_profile_call(ingot_context* context, const ingot_entry* entry, const ingot_value* values,
                                          size_t count, int64_t repeats, ingot_step_profile* steps);
/* The median time of a copy of `bytes` within the device's memory, measured as a step is. */
INGOT_API ingot_status ingot_profile_copy(ingot_context* context, size_t bytes, int64_t repeats, double* seconds);

/* The machine */

typedef struct ingot_gpu_info {
  size_t struct_size;
  char name[256];
  int64_t architecture; /* 90 for sm_90 */
  int64_t multiprocessors;
  int64_t memory_bytes;
} ingot_gpu_info;

typedef struct ingot_library_info {
  size_t struct_size;
  const char* name; /* static */
  int64_t found;
  char version[64];
  char path[1024];
} ingot_library_info;

INGOT_API const char* ingot_version(void);
/* INGOT_NO_DEVICE, with the reason in ingot_context_error(NULL), where there is no such GPU. */
INGOT_API ingot_status ingot_describe_gpu(int64_t index, ingot_gpu_info* info);
/* Loads one of the libraries that modules may call. INGOT_INVALID_ARGUMENT past the last. */
INGOT_API ingot_status ingot_describe_library(int64_t index, ingot_library_info* info);

#ifdef __cplusplus
}
#endif

#endif
