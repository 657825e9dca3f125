"""What the examples of a page take for granted, by the page's name."""

# Files that a page names but does not show.
FILES = {
    "embedding": {
        "filter.ingot": "def apply(x: f32[n], h: f32[n], gain: float) -> f32[n]:\n    return gain * x * h\n",
        "main.c": '#include "filter.h"\nint main(void) { return !ingot_context_error(0) || !filter_module(); }\n',
    },
}

# For an example that is only statements, the program that they stand in, at EXAMPLE.
PROGRAMS = {
    ("language", "graph"): """
def f(x: inout[f32[n, d]], y: f32[n, d], m: bool[n, d], rows: bool[n], v: float, s: float,
      A: f32[b, k, k], B: f32[b, k, j]):
EXAMPLE
""",
    ("embedding", "c"): """
#include <stdio.h>
#include "filter.h"
typedef struct Graph* cudaGraph_t;
enum { cudaStreamCaptureModeGlobal };
int cudaStreamBeginCapture(void* stream, int mode);
int cudaStreamEndCapture(void* stream, cudaGraph_t* graph);
ingot_context* context;
void example(void* stream, DLTensor x, DLTensor h, DLTensor y, cudaGraph_t graph) {
EXAMPLE
}
""",
    ("embedding", "cpp"): """
#include <ingot/ingot.hpp>
#include "filter.h"
void example(void* stream, const std::vector<float>& samples, float* pointer) {
EXAMPLE
}
""",
    ("embedding", "cmake"): """
cmake_minimum_required(VERSION 3.20)
project(Example C)
add_executable(application main.c)
EXAMPLE
""",
}
