// What the compiler made of an entry, and why, for people to read.
#pragma once

#include "compiler/driver.h"
#include "compiler/explain/bytes.h"
#include "compiler/palette.h"

namespace ingot {

struct Explanation {
  std::string page;
  std::vector<std::string> warnings;  // rendered
};

// `entry` was elaborated with these options. The sizes change nothing that is compiled.
Explanation explain(const Function& entry, const CompileOptions& options, const KnownSizes& sizes,
                    const Palette& palette);

}  // namespace ingot
