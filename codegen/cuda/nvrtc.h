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
};

// Those that the source gives, which is known before they are compiled.
std::vector<Image> images_of(const SourceText& source, const CodegenOptions& options);
// The bytes of each.
std::vector<std::string> compile(const SourceText& source, const CodegenOptions& options);

// "13.0", or "not found".
std::string nvrtc_version();

}  // namespace ingot::codegen::cuda
