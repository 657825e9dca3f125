// Tile programs as CUDA kernels.
#pragma once

#include "codegen/lower/variant.h"

namespace ingot::codegen::cuda {

// Each variant costs compile time.
enum class Effort : uint8_t {
  Least,    // only the variant that suits every call, for a kernel that is rarely run
  Sparing,  // also one for dense tensors of any size
  Dense,    // also the others for dense tensors of usual shapes
  Shapes,   // also those for very long or very short rows, with teams and legs
  Layouts,  // also those for column-major and for huge tensors
  Most,     // also those for very long or very short rows of such tensors, but for a huge one's legs
  Ample,    // also those legs
  Lavish,   // also those for other strides
};

// Which dense rows reach a kernel. A shortcut with totals takes the short ones.
enum class Rows : uint8_t { Any, Long };

// Adds the kernel's variants to the module, fastest first. The last has no requirements.
std::vector<Variant> lower_kernel(scalar::Module& module, const std::string& name, const TileProgram& program,
                                  std::optional<TileProgram> preface, std::span<const Buffer> buffers, Effort effort,
                                  Rows rows = Rows::Any);

// What NVRTC would spend on those variants, by the least effort that has each.
std::map<Effort, int64_t> work_of_variants(const TileProgram& program, std::optional<TileProgram> preface,
                                           std::span<const Buffer> buffers, Effort effort, Rows rows = Rows::Any);

// Only the `scalar` variant, if any call could take it.
std::vector<Variant> lower_for_dense_tensors(scalar::Module& module, const std::string& name,
                                             const TileProgram& program, std::span<const Buffer> buffers);

}  // namespace ingot::codegen::cuda
