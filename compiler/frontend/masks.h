// x[mask] = f(y[mask]). While such a statement runs, y[mask] has an axis whose size is a variable that stands for the
// number of selected elements. The write then applies f to all of y, and selects.
#pragma once

#include "compiler/frontend/subscript.h"

namespace ingot::frontend {

// Lasts for an assignment.
class MaskedReads {
 public:
  // Is `innermost` for as long as it lives. Reads are allowed only in an assignment to one item.
  MaskedReads(MaskedReads*& innermost, bool are_allowed);
  MaskedReads(const MaskedReads&) = delete;
  MaskedReads& operator=(const MaskedReads&) = delete;
  ~MaskedReads() { innermost_ = outer_; }

  bool are_allowed() const { return are_allowed_; }
  Tensor read(Tracer& tracer, const Indexed& source);
  void write(Tracer& tracer, const Indexed& target, const Object& item);
  // Refuses the reads that no write through the same mask has taken up.
  void finish() const;

  static Error refusal(const Location& at);

 private:
  struct Read {
    Value mask, selected;
    Location at;
  };

  Size count(const Graph& graph);

  MaskedReads*& innermost_;
  MaskedReads* outer_;
  bool are_allowed_;
  std::optional<int> first_node_;
  std::vector<Read> reads_;
};

}  // namespace ingot::frontend
