// The steps of an entry, or of the body of a region, with their kernels compiled to Scalar IR: what the host program is
// written from.
#pragma once

#include "codegen/cuda/source.h"
#include "codegen/host/frame.h"
#include "codegen/options.h"

namespace ingot::codegen::host {

// Libraries and transfers do not take every stride that a caller may pass. Where they cannot, a kernel first copies
// what they read to the step's scratch memory.
struct Staging {
  BufferView original, copy;
  Size is_needed;  // a variable, 0 or 1
  Variant kernel;
};

struct LoweredEntry;

struct LoweredStep {
  const Step* step;
  std::vector<Variant> variants;                 // of a kernel, or what a product tries before the library
  size_t shortcuts = 0;                          // how many of those, the first, are of its shortcut
  std::vector<std::optional<Staging>> stagings;  // for each operand of a library call or a download
  // A BLAS skips a product that is scaled by 0 or has no terms, and so misses the NaN of 0 * inf. Where the scale is 0
  // or not finite, this kernel applies it instead.
  std::optional<Variant> scaling;
  Size staging_bytes;
  std::shared_ptr<const LoweredEntry> body;  // of a region
  int64_t first_assertion = 0;               // of that body, among this entry's
};

struct LoweredEntry {
  const Program* program;
  std::vector<Buffer> buffers;  // the schedule's, then the stagings'
  std::vector<LoweredStep> steps;
  std::vector<const Assertion*> assertions;  // its own, then those of its regions

  const Function& function() const { return program->function; }
  BufferView whole(int buffer) const;
  const Workspace& workspace(Place place) const { return program->schedule->workspace(place); }
  // The steps' scratch memory begins where the schedule's buffers end.
  Size scratch_offset(Place place) const { return workspace(place).end(); }
};

struct Modules {
  cuda::SourceText cuda;
  scalar::Module host, device;
};

LoweredEntry lower_entry(const Program& program, const std::string& prefix, Modules& modules);

}  // namespace ingot::codegen::host
