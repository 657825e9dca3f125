// Scalar IR as CUDA source.
#pragma once

#include "codegen/scalar/ir.h"

namespace ingot::codegen::cuda {

// An estimate of what a kernel costs NVRTC, and about how much of that it does in a second.
inline int64_t work_of_compiling(const scalar::Function& kernel) { return std::ssize(kernel.instructions) + 300; }
constexpr int64_t work_in_a_second = 6000;

// How #line directives name a graph file. NVRTC would put its working folder before a relative path, so the form that
// tells nothing of this machine is /NAME.
enum class LineInfo : uint8_t { None, WholePath, NameOnly };

// NVRTC's memory grows with what it is given at once, so the kernels are kept in units that compile apart.
class SourceText {
 public:
  struct Unit {
    int64_t first_kernel = 0;
    int64_t work = 0;
    std::string kernels;
  };

  explicit SourceText(LineInfo line_info) : line_info_(line_info) {}

  // Prints what the module has gained. Its kernels keep only their names, since their text is far smaller.
  void take_from(scalar::Module& module);
  // Of the module's function at that position. Those that differ only in names are one kernel.
  int64_t kernel_number(int64_t position) const { return numbers_[position]; }

  const std::vector<std::string>& kernel_names() const { return kernel_names_; }
  const std::vector<Unit>& units() const { return units_; }
  int64_t work() const;  // of all units
  size_t hash() const;
  // For NVRTC.
  std::string of(const Unit& unit) const;
  // For nvcc, under which it also defines the function `finder`, the module's find_kernel.
  std::string whole(const std::string& heading, const std::string& finder) const;

 private:
  void add_kernel(const scalar::Module& module, const scalar::Function& kernel);

  LineInfo line_info_;
  std::vector<std::string> kernel_names_;
  std::vector<int64_t> numbers_;
  std::map<std::string, int64_t> numbers_by_essence_;
  std::vector<Unit> units_;
  std::string tables_;
  size_t table_count_ = 0;
};

}  // namespace ingot::codegen::cuda
