#pragma once

#include <vector>

#include "ir/schedule.h"

namespace ingot {

struct CodegenOptions {
  Target target = Target::Cuda;
  std::vector<int> architectures{80, 90};  // 90 for sm_90
  bool keep_ptx = true;                    // of the last architecture, for later GPUs
  std::string processor;                   // of an artifact, as LLVM names it, or "native"; empty for the baseline
  bool fast_math = false;
  bool tf32 = false;
  bool has_line_info = false;  // that leads from a kernel's instructions to the graph file
};

}  // namespace ingot
