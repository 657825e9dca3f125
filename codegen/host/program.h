// The host program: an entry's `plan` and `run`, and the descriptors of ingot/module.h.
#pragma once

#include "codegen/cuda/nvrtc.h"
#include "codegen/host/lowered.h"

namespace ingot::codegen::host {

// What a module's entries share while they are written.
struct ModuleWriter {
  Modules modules;
  std::string prefix;  // of every symbol
  const CodegenOptions& options;
  std::map<const Array*, std::pair<int64_t, scalar::Global::Address>> constants;
};

const scalar::Function& write_plan(ModuleWriter& writer, const LoweredEntry& entry);
const scalar::Function& write_run(ModuleWriter& writer, const LoweredEntry& entry);

// The word for an element type.
int64_t dtype_code(DType dtype);
// A record that begins with its own size.
scalar::Global::Address add_record(scalar::Module& module, const std::string& name, const char* c_type,
                                   std::vector<scalar::Global::Field> fields);
scalar::Global::Address describe_entry(ModuleWriter& writer, const LoweredEntry& entry);
// Adds the descriptor, which finds its kernels through `kernel_finder(prefix)`, and the function `accessor(prefix)`.
void describe_module(ModuleWriter& writer, const std::string& name, const std::vector<scalar::Global::Address>& entries,
                     int64_t fingerprint);
// Makes the descriptor hold its kernels instead.
void attach_images(scalar::Module& host, const std::string& prefix, const std::vector<cuda::Image>& images);

inline std::string accessor(const std::string& prefix) { return prefix + "_module"; }
inline std::string kernel_finder(const std::string& prefix) { return prefix + "_find_kernel"; }

}  // namespace ingot::codegen::host
