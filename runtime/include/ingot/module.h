/* What a compiled module and the runtime know of each other. C99.
 *
 * Stored modules depend on all of this, so structs only grow at their ends and nothing changes its meaning. Every field
 * is 8 bytes wide. A list is an array of pointers, so that its members can grow too.
 *
 * Generated code passes values as 64-bit words:
 *   a tensor                 its address, then its sizes, then its strides in elements
 *   bool or an integer       its value
 *   a real or complex number the bits of one or two doubles
 * The runtime checks a call's arguments against the entry and lays them out like this, in order, as the call's *frame*.
 * There, an axis of size 1 and every axis of an empty tensor have the stride of a dense row-major tensor. */
#ifndef INGOT_MODULE_H
#define INGOT_MODULE_H

#include <ingot/runtime.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
  INGOT_MAX_RANK = 8,         /* of an argument */
  INGOT_COUNTER_COUNT = 4096, /* see ingot_runtime.counters */
  INGOT_WORKSPACE_ALIGNMENT = 256
};

/* An element type in one word, from DLPack's code and bits. */
#define INGOT_DTYPE(code, bits) ((code) * 256 + (bits))

/* A condition that failed. Each "{}" in the message stands for a number; "{{" is a brace. */
typedef struct ingot_check {
  int64_t struct_size;
  int64_t status;
  const char* message;
  const char* file;
  int64_t line, column;
} ingot_check;

/* One of `task_count` shares of a CPU kernel. */
typedef void (*ingot_task)(const int64_t* arguments, int64_t task, int64_t task_count);

enum { INGOT_CONJUGATE_LEFT = 1, INGOT_CONJUGATE_RIGHT = 2, INGOT_ALLOW_TF32 = 4 };

/* Transforms, none of them normalised. */
enum { INGOT_FFT_FORWARD = 0, INGOT_FFT_INVERSE = 1, INGOT_FFT_REAL_FORWARD = 2, INGOT_FFT_REAL_INVERSE = 3 };

/* LAPACK's routines, on a batch of dense column-major matrices that follow each other. `a` has m rows and n columns,
 * and k is min(m, n). Pivots and `info` are 32-bit, and pivots count from 1. Each member of the batch has one `info`,
 * which is not zero where it failed, as HEEV and GESVD do for input that is not finite. The comments give the addresses
 * in order. */
enum {
  INGOT_GETRF = 0, /* a, pivots[k]. In place; a zero pivot is no failure */
  INGOT_GETRS = 1, /* a, factors[m, m], pivots[m]. Solves in place */
  INGOT_POTRF = 2, /* a, info. In place, in one triangle; the other is not read, and is unspecified afterwards */
  INGOT_TRSM = 3,  /* a, triangle[m, m], or [n, n] on the right. Solves in place */
  INGOT_GEQRF = 4, /* a, tau[k]. In place */
  INGOT_UNGQR = 5, /* a, tau[reflectors]. In place; m >= n >= reflectors, which is a fourth size */
  INGOT_HEEV = 6,  /* a, values[n], info. Reads one triangle, and leaves the vectors in `a` or destroys it */
  INGOT_GESVD = 7  /* a, values[k], info, and with vectors u[m, k] and vh[k, n]. Needs m >= n, and destroys `a` */
};

enum {
  INGOT_UPPER = 1,         /* POTRF, TRSM, HEEV */
  INGOT_TRANSPOSED = 2,    /* GETRS, TRSM */
  INGOT_ADJOINT = 4,       /* GETRS, TRSM */
  INGOT_UNIT_DIAGONAL = 8, /* TRSM */
  INGOT_ON_THE_RIGHT = 16, /* TRSM */
  INGOT_VECTORS = 32,      /* HEEV, GESVD */
  INGOT_FULL_MATRICES = 64 /* GESVD: u is [m, m] */
};

/* A failure record is two unsigned words, both all ones at first. Where an assertion fails and the second word is still
 * all ones, a kernel takes the atomic minimum of the first and (ticket << INGOT_TICKET_SHIFT) + the batch index. The
 * runtime copies the first word to the second after each call, so that later calls cannot displace a failure. */
enum { INGOT_TICKET_SHIFT = 44 };

/* Added to the status of an assertion that has no batch axes, and so no batch index to report. */
#define INGOT_UNBATCHED (INT64_C(1) << 32)

enum {
  INGOT_REGION_ONCE = 1,  /* a branch: it runs at most once, and whether or not there is a failure */
  INGOT_REGION_VARIES = 2 /* its steps differ from trip to trip, so the flag must be read before each. The module may
                             leave such a region without a last call */
};

/* All that a module can ask of the runtime. A context begins with a pointer to this table, so a module links to
 * nothing. */
typedef struct ingot_runtime {
  int64_t struct_size;

  /* Records the failure and returns its status. */
  ingot_status (*fail)(ingot_context* context, const ingot_check* check, const int64_t* numbers);

  /* Marks the start of one of the entry's steps, for profiles. */
  ingot_status (*begin_step)(ingot_context* context, int64_t step, int64_t bytes);

  /* Queues one of the module's kernels on a one-dimensional grid, unless that is empty. Each argument lies in the low
   * bytes of a word. `shared_bytes` is a block's dynamic shared memory. */
  ingot_status (*launch)(ingot_context* context, int64_t kernel, int64_t blocks, int64_t threads, int64_t shared_bytes,
                         const int64_t* arguments, int64_t argument_count);

  /* Runs every share, on the context's threads, and returns when all are done. */
  ingot_status (*run_tasks)(ingot_context* context, ingot_task task, int64_t task_count, const int64_t* arguments);

  /* Copy between a host tensor with any strides and dense device memory. The host tensor is done with on return. */
  ingot_status (*upload)(ingot_context* context, int64_t element_bytes, int64_t rank, const int64_t* host,
                         int64_t device_address);
  ingot_status (*download)(ingot_context* context, int64_t element_bytes, int64_t rank, const int64_t* host,
                           int64_t device_address);

  /* product = scale * left @ right, on the context's device. The three tensors have one type, one rank and the same
   * batch sizes; the operands' batch strides may be anything, and `product` is dense. An operand's matrices are
   *   row-major:    (columns <= 1 or column stride == 1) and (rows <= 1 or row stride >= columns), or
   *   column-major: (rows <= 1 or row stride == 1) and (columns <= 1 or column stride >= rows),
   * and column-major if it is conjugated. With no inner elements the product is zero. */
  ingot_status (*matmul)(ingot_context* context, int64_t dtype, int64_t rank, const int64_t* left, const int64_t* right,
                         const int64_t* product, int64_t flags, double scale_real, double scale_imaginary);

  /* The address of a lasting device copy of some of the module's own bytes; `index` tells them apart. */
  ingot_status (*constant)(ingot_context* context, int64_t index, const void* bytes, int64_t size, int64_t* address);

  /* The device address of INGOT_COUNTER_COUNT 32-bit zeros. A kernel that uses them leaves them zero. */
  ingot_status (*counters)(ingot_context* context, int64_t* address);

  /* The functions of ingot/runtime.h, for a module's typed ones. */
  ingot_status (*call)(ingot_context* context, const ingot_entry* entry, const ingot_value* values, size_t count);
  ingot_status (*prepare)(ingot_context* context, const ingot_entry* entry, const ingot_value* parameters,
                          size_t count);
  ingot_status (*workspace_size)(ingot_context* context, const ingot_entry* entry, const ingot_value* parameters,
                                 size_t count, size_t* bytes);
  ingot_status (*result_shapes)(ingot_context* context, const ingot_entry* entry, const ingot_value* parameters,
                                size_t count, int64_t* sizes);

  /* Transforms the middle axes of a dense tensor [outer, lengths..., inner] on the context's device. `sizes` is that
   * shape, with one to three lengths; `outer` or `inner` is 1. The last length of a real transform's spectrum is
   * length / 2 + 1. `dtype` is the complex type. Only a real inverse destroys its input, which must be Hermitian.
   * The input and the output must not overlap. */
  ingot_status (*fft)(ingot_context* context, int64_t kind, int64_t dtype, int64_t size_count, const int64_t* sizes,
                      int64_t input, int64_t output);

  /* One of the routines above, on the context's device. `sizes` is the batch, m and n. */
  ingot_status (*lapack)(ingot_context* context, int64_t routine, int64_t dtype, int64_t flags, const int64_t* sizes,
                         const int64_t* addresses);

  /* Announces an entry's assertions, whose messages have no numbers, once in a call. Answers with the addresses of the
   * failure records on the device and on the host, and with the ticket of the first assertion; the others' follow it.
   */
  ingot_status (*watch)(ingot_context* context, const ingot_check* const* assertions, int64_t count, int64_t* answer);

  /* For each row of the dense keys[rows, length], on the context's device, writes the 64-bit positions that would sort
   * it. The sort is stable, -0 equals 0, and NaN comes last. `dtype` is f32, f64, or an integer of 32 or 64 bits. */
  ingot_status (*argsort)(ingot_context* context, int64_t dtype, int64_t rows, int64_t length, int64_t keys,
                          int64_t positions, int64_t scratch /* as large as the positions */);

  /* Drives a region of steps that runs while the byte at `flag`, on the context's device, is not zero, and no failure
   * is on record in this call. The module sets `*trip` to 0, then calls this and issues the region's steps in turn,
   * until this sets `*trip` to 0 again. The runtime may ask for the steps once and repeat them itself. Regions nest. */
  ingot_status (*next_trip)(ingot_context* context, int64_t flag, int64_t flags, int64_t* trip);

  /* As `launch`, for a kernel that may start while the one before it still runs. Where it is compiled for sm_90 or
   * later, it executes `griddepcontrol.wait` before it touches memory. */
  ingot_status (*launch_early)(ingot_context* context, int64_t kernel, int64_t blocks, int64_t threads,
                               int64_t shared_bytes, const int64_t* arguments, int64_t argument_count);

  /* Lays out a workspace. Each of the `count` blocks has two words of `lifetimes`: its first step, and the step after
   * its last. The last `open_count` share no step and may outgrow their bytes, so they go above all that is alive with
   * them. Answers with each block's offset, which is a sum of others' bytes, and then with the end of those that are
   * not open. The same blocks always get the same answer. */
  ingot_status (*arrange)(ingot_context* context, int64_t count, int64_t open_count, const int64_t* lifetimes,
                          const int64_t* bytes, int64_t* answer);

  /* How many the context's GPU has that can give a block so much shared memory. None on the CPU. */
  ingot_status (*multiprocessors)(ingot_context* context, int64_t shared_bytes, int64_t* count);
} ingot_runtime;

enum {
  INGOT_ARGUMENT_SCALAR = 1, /* passed by value */
  INGOT_ARGUMENT_HOST = 2,   /* in host memory, whatever the target */
  INGOT_ARGUMENT_INOUT = 4,
  INGOT_ARGUMENT_DONATED = 8,
  INGOT_ARGUMENT_HAS_DEFAULT = 16,
  INGOT_ARGUMENT_KEYWORD_ONLY = 32
};

typedef struct ingot_argument {
  int64_t struct_size;
  const char* name; /* "x", "p.1.0", "out0" */
  int64_t dtype;
  int64_t rank;
  int64_t flags;
  const char* const* sizes; /* one for each axis, as a graph file would spell it: "n", "3", "n // 2 + 1" */
  int64_t default_words[2];
} ingot_argument;

/* Where `plan` writes. */
enum { INGOT_PLAN_DEVICE_BYTES = 0, INGOT_PLAN_HOST_BYTES = 1, INGOT_PLAN_RESULT_SIZES = 2 };

struct ingot_entry {
  int64_t struct_size;
  const ingot_module* module;
  const char* name;
  const char* signature;
  const char* docstring;
  int64_t parameter_count, result_count;
  const ingot_argument* const* arguments; /* the parameters, then the results */
  int64_t step_count;

  /* Makes every check that depends on sizes and scalars, then writes the two workspaces' sizes and the results' sizes.
   * It reads only the parameters of the frame, and nothing depends on their addresses. */
  ingot_status (*plan)(const ingot_runtime* runtime, ingot_context* context, const int64_t* frame, int64_t* plan);
  /* Issues the steps, for a frame that `plan` accepted. The workspaces are addresses. */
  ingot_status (*run)(const ingot_runtime* runtime, ingot_context* context, const int64_t* frame,
                      int64_t device_workspace, int64_t host_workspace);

  /* How the parameters and the result nest, with "." for each argument in turn: "(.(..))" takes a value and a pair. A
   * function without a result has "", and a None among its results is "-". */
  const char* parameter_nesting;
  const char* result_nesting;
};

typedef struct ingot_image {
  int64_t struct_size;
  int64_t architecture; /* 90 for sm_90 */
  int64_t is_ptx;       /* else a cubin */
  const void* bytes;    /* PTX ends with a zero */
  int64_t size;
  int64_t first_kernel; /* it has those from here to where the next image for the same target begins */
} ingot_image;

struct ingot_module {
  int64_t struct_size;
  int64_t runtime_size; /* the part of ingot_runtime that it needs */
  const char* name;
  int64_t fingerprint; /* of its contents: what a context caches its kernels and constants under */
  int64_t device_type; /* kDLCPU or kDLCUDA */
  int64_t entry_count;
  const ingot_entry* const* entries;
  int64_t kernel_count;
  const char* const* kernel_names;
  int64_t image_count;
  const ingot_image* const* images;
  /* Where nvcc built the kernels there are no images, and this gives a kernel's CUkernel, or NULL on failure. */
  void* (*find_kernel)(int64_t kernel);
  const char* docstring;
};

/* A shared library from `ingot compile` exports this function under this name too, for loaders that know no other. */
#define INGOT_MODULE_SYMBOL "ingot_library_module"
typedef const ingot_module* (*ingot_module_function)(void);

#ifdef __cplusplus
}
#endif

#endif
