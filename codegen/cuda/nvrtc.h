// CUDA source to machine code. NVRTC is loaded on first use, and needs no GPU.
#pragma once

#include <string>
#include <vector>

#include "codegen/cuda/source.h"
#include "codegen/options.h"

namespace ingot::codegen::cuda {

struct Image {
  int architecture;
  bool is_ptx;
  int64_t first_kernel;
  std::string bytes;
};

std::vector<Image> compile(const SourceText& source, const CodegenOptions& options);

// "13.0", or "not found".
std::string nvrtc_version();

}  // namespace ingot::codegen::cuda
