// The OpenBLAS shim. Its thread count belongs to the whole process, so that is left alone.
#pragma once

#include "runtime/dynamic_library.h"
#include "runtime/gemm.h"

namespace ingot::runtime {

void load_openblas();
void* find_in_openblas(const char* symbol);
void openblas_gemm(const Gemm& gemm);
LibraryDescription describe_openblas();

}  // namespace ingot::runtime
