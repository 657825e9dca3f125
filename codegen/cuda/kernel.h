// Tile programs as CUDA kernels.
#pragma once

#include "codegen/lower/variant.h"

namespace ingot::codegen::cuda {

// Each variant costs compile time.
enum class Effort : uint8_t {
  Least,    // only the variant that suits every call, for a kernel that is rarely run
  Sparing,  // also one for dense tensors of any size
  Dense,    // also the others for dense tensors
  Full,     // also those for rare layouts and sizes
  Most,     // also teams, legs, and those for rare layouts of very long or very short rows
};

// Adds the kernel's variants to the module, fastest first. The last has no requirements.
std::vector<Variant> lower_kernel(scalar::Module& module, const std::string& name, const TileProgram& program,
                                  std::optional<TileProgram> preface, std::span<const Buffer> buffers, Effort effort);

// Only the `scalar` variant, if any call could take it.
std::vector<Variant> lower_for_dense_tensors(scalar::Module& module, const std::string& name,
                                             const TileProgram& program, std::span<const Buffer> buffers);

}  // namespace ingot::codegen::cuda
