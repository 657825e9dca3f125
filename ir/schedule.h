// A function as the steps that a call issues, in order, and the buffers between them.
#pragma once

#include <variant>

#include "ir/function.h"
#include "ir/tile.h"

namespace ingot {

enum class Target : uint8_t { Cuda, Cpu };

struct Buffer {
  // An Assertion is no memory: to store false to it is to record a failure.
  enum class Storage : uint8_t { Parameter, Result, Constant, Temporary, Assertion };
  std::string name;  // unique in its schedule
  DType dtype;
  Shape shape;
  Place place;
  Storage storage = Storage::Temporary;
  int position = 0;                    // among the parameters, the results or the assertions
  std::shared_ptr<const Array> array;  // of a Constant
  Size offset;                         // of a Temporary in its place's workspace, in bytes
  // A donated parameter, of which this Temporary starts as a copy. At a call where that is dense, they are one.
  std::optional<int> donor;
  // A carry of a loop, whose next value this Temporary is. The two change places after each trip, and so only the last
  // may have to copy it.
  std::optional<int> twin;

  // A parameter's are variables, known at the call; everything else is dense.
  std::vector<Size> strides() const;
  Size bytes() const { return product(shape) * byte_size(dtype); }
  // 1, or a variable that is 0 at a call where it uses its donor's memory.
  Size has_own_memory() const;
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
  // What runs instead at a call that suits it. A kernel over rows can make the totals that a later one would read the
  // rows again for, which then only has to finish them.
  std::optional<TileProgram> shortcut;
  Size takes_shortcut;  // a variable, 0 or 1, that the first of such kernels sets for all
  // Comes first in every block, at a call where the kernel before left parts. It makes the stores that were left out.
  std::optional<TileProgram> preface;

  std::vector<const TileProgram*> programs() const;
};

// The operands are laid out as a BLAS takes them, provided that parameters are dense.
struct ProductStep {
  BufferView left, right;
  int result;
  Value scale;  // immediate, or null
};

// All of its tensors are dense.
struct CallStep {
  Value call;
  std::vector<int> operands, results;
};

struct RegionStep {
  Value node;
  std::shared_ptr<Region> region;           // the node's, and further on its way through the passes
  std::vector<std::optional<int>> buffers;  // for each of the node's operands that is not immediate
  Size offset;                              // of the body's workspace in that of the step's place
  Size beside;                              // the bytes that are alive there meanwhile
};

struct TransferStep {
  int from, to;
};

struct Step {
  std::string name;
  Place place;  // where it runs; of a transfer, where the data goes
  std::variant<KernelStep, ProductStep, CallStep, RegionStep, TransferStep> work;
  std::vector<Value> nodes;  // that it computes, each after its operands; views and folded factors too
  std::string reason;        // why it did not join the kernel that it reads from, if there is one

  bool is_kernel() const { return std::holds_alternative<KernelStep>(work); }
  std::vector<int> reads() const;
  std::vector<int> writes() const;
  bool reads(int buffer) const;
  bool writes(int buffer) const;
  // Of the entry's own file, ascending.
  std::vector<int> lines(const Function& function) const;
};

// The memory of one place's temporaries. Amounts are in bytes.
struct Workspace {
  // A temporary, and the steps from `begin` to before `end` that need it.
  struct Block {
    int buffer;
    size_t begin, end;
    Size bytes;
  };

  Size floor;                 // below this, the offsets are settled
  std::vector<Block> blocks;  // that the runtime arranges above it
  // Variables for its answer: the offsets of the blocks, those of the place's regions, and the end of the blocks.
  std::vector<Size> arranged;
  Size most_alive;  // at once, and not counting what is in regions

  Size end() const { return arranged.empty() ? floor : floor + arranged.back(); }
};

struct Schedule {
  std::vector<Buffer> buffers;
  std::vector<Step> steps;
  Workspace device_workspace, host_workspace;

  const Workspace& workspace(Place place) const { return place == Place::Device ? device_workspace : host_workspace; }
  // Fusion ends a schedule with a copy into each `inout` parameter.
  bool is_final_copy(const Step& step) const;
  // Everywhere, and drops the temporary. Later buffers move up.
  void replace_buffer(int temporary, int other);
  // Those that a pass has left without stores.
  void erase_idle_kernels();
};

// An entry on its way through the passes. It has a schedule from fusion on.
struct Program {
  Function function;
  std::optional<Schedule> schedule;
};

}  // namespace ingot
