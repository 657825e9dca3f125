// A *panel* is the part of a product's operand that a block has in shared memory: some terms of some *lines*, which are
// the rows of the left operand or the columns of the right one, for some members of the batch. A thread takes a *group*
// of four lines.
#pragma once

#include "codegen/lower/variant.h"

namespace ingot::codegen::cuda {

constexpr int lines_in_a_group = 4;

// With the buffer's own strides. If the view cannot follow those, the buffer must be dense.
Layout layout_of_operand(const BufferView& view, const Buffer& buffer, Requirements& requirements);

// Where the elements of an operand lie.
struct Factor {
  enum class Side : uint8_t { Left, Right };

  // Adds what it takes for the batch to count as one axis.
  Factor(const ProductStep& product, Side side, std::span<const Buffer> buffers, Variant& variant);

  int buffer;
  DType dtype;
  Size lines, start, member_stride = 0, line_stride, term_stride;
  bool is_along_terms;  // in a dense tensor, and so in its panel
  Size is_turned;       // 1 at a call where memory runs the other way

  Size groups() const { return ceil_divide(lines, lines_in_a_group); }
  int unit() const;  // the elements of the widest access
};

// Pads a multiple of the unit, so that pieces which lie so far apart begin in different banks.
Size in_odd_units(const Size& size, int unit);

// Sizes count elements.
struct PanelShape {
  PanelShape(const Factor& factor, const Size& groups, const Size& terms);

  Size groups, terms;
  Size pitch;  // from line to line, or else from term to term
  Size member_pitch;
};

class Panel {
 public:
  // Counted from the start of the operand, in 64 bits.
  struct Corner {
    Expr member, line, term;
  };

  // It begins at `start` in the array. `members` is the most that it has.
  Panel(KernelParameters& parameters, Variant& variant, const Factor& factor, const PanelShape& shape,
        const Size& members, Expr array, const Size& start);

  // Starts to copy so many members and terms, of those lines that exist. A common panel is one that other blocks copy
  // too.
  void fetch(const Corner& corner, Expr members, Expr terms, Expr is_common, Expr thread, int threads) const;

  // Of a group's lines, counted within the panel.
  Expr line(Expr group, int number) const;
  bool has_neighbouring_lines() const { return !factor_.is_along_terms; }
  // By term, then by line. In a panel along them, several terms must be neighbours and make up a unit.
  std::vector<std::vector<Expr>> read(Expr member, Expr group, Expr first_term, const Size& step, int terms) const;

 private:
  Expr index(const Size& size, const std::string& name = {}) const { return parameters_.size(size, name); }

  KernelParameters& parameters_;
  Variant& variant_;
  Factor factor_;
  PanelShape shape_;
  Size members_;
  Expr array_;
  Size start_;
};

// What is left of an extent from `first` on, in 32 bits.
Expr count_from(KernelParameters& parameters, Expr first, const Size& extent, const Size& most);

// So that the offsets from there fit 32 bits.
Expr advanced(Expr pointer, Expr elements);

}  // namespace ingot::codegen::cuda
