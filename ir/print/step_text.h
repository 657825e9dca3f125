// The parts of a schedule as short formulas, for people to read.
#pragma once

#include "ir/print/words.h"
#include "ir/schedule.h"

namespace ingot::printing {

class StepText {
 public:
  explicit StepText(const Program& program);

  // "cublasSgemm(A, B.mT) scale 1 / f32(n)"
  std::string call(const Step& step) const;
  // The buffers that `call` mentions, in its order.
  static std::vector<int> operands(const Step& step);
  // "line 3" or "lines 3, 4"
  std::string lines(const Step& step) const;

  // "grid i0 < n; row r0 < m"
  static std::string axes(const TileProgram& tile);
  // An assignment for each op; empty for a scalar that is spelt where it is used.
  struct Body {
    std::vector<std::string> ops, stores;
  };
  Body body(const TileProgram& tile) const;
  // The axes and the body, a line each, and then those of the shortcut.
  std::string listing(const KernelStep& kernel, std::string_view indent) const;

  // Assignments of the by-value scalars that formulas mention by name.
  const std::vector<std::string>& scalars() const { return scalars_; }

 private:
  struct Formula {
    std::string text;
    bool is_infix = false;
  };

  static Formula apply(Op op, DType dtype, const std::vector<Formula>& operands);
  Formula scalar_formula(Value node) const;
  Formula tile_formula(const TileOp& op, const std::vector<Formula>& earlier) const;
  std::string listing(const TileProgram& tile) const;
  std::string element(int buffer, const Index& index) const;
  std::string view(const BufferView& view) const;

  const Function& function_;
  const std::vector<Buffer>& buffers_;
  Names names_;
  NodeMap<Formula> formulas_;
  std::vector<std::string> scalars_;
};

inline std::string type_and_place(const Buffer& buffer) {
  return type_and_place({buffer.dtype, buffer.shape}, buffer.place);
}

}  // namespace ingot::printing
