// A function as the steps that a call issues, in order, and the buffers between them.
#pragma once

#include <variant>

#include "ir/function.h"
#include "ir/tile.h"

namespace ingot {

enum class Target : uint8_t { Cuda, Cpu };

struct Buffer {
  enum class Storage : uint8_t { Parameter, Result, Constant, Temporary };
  std::string name;  // unique in its schedule
  DType dtype;
  Shape shape;
  Place place;
  Storage storage = Storage::Temporary;
  int position = 0;                    // among the parameters or the results
  std::shared_ptr<const Array> array;  // of a Constant
  Size offset;                         // of a Temporary in its place's workspace, in bytes

  // A parameter's are variables, known at the call; everything else is dense.
  std::vector<Size> strides() const;
  Size bytes() const { return product(shape) * byte_size(dtype); }
};

// Elements of a buffer that lie at even steps along each axis.
struct BufferView {
  int buffer;
  Index index;  // in terms of make_index(shape, "i")
  Shape shape;
  bool conjugated = false;
};

struct Layout {
  Size offset;
  std::vector<Size> strides;
};
// Where a view's elements lie in a buffer with these strides. Nothing, if they do not lie evenly.
std::optional<Layout> layout_of(const BufferView& view, const std::vector<Size>& buffer_strides);

struct KernelStep {
  TileProgram program;
};

// The operands are laid out as a BLAS takes them, provided that parameters are dense.
struct ProductStep {
  BufferView left, right;
  int result;
  Value scale;  // immediate, or null
};

struct TransferStep {
  int from, to;
};

struct Step {
  std::string name;
  Place place;  // where it runs; of a transfer, where the data goes
  std::variant<KernelStep, ProductStep, TransferStep> work;
  std::vector<Value> nodes;  // that it computes, each after its operands; views and folded factors too
  std::string reason;        // why it did not join the kernel that it reads from, if there is one

  std::vector<int> reads() const;
  std::vector<int> writes() const;
  // Of the entry's own file, ascending.
  std::vector<int> lines(const Function& function) const;
};

struct Schedule {
  std::vector<Buffer> buffers;
  std::vector<Step> steps;
  Size device_workspace, host_workspace;  // bytes
};

// An entry on its way through the passes. It has a schedule from fusion on.
struct Program {
  Function function;
  std::optional<Schedule> schedule;
};

}  // namespace ingot
