// From a graph file to a graph for each of its entries.
#pragma once

#include <map>

#include "ir/function.h"

namespace ingot {

struct FrontendOptions {
  std::map<std::string, Literal> bindings;  // sizes and scalar parameters to fix; a bound parameter is no longer one
  bool host_io = false;                     // every tensor parameter and result is host[...]
  std::optional<DType> default_float;
  std::optional<std::string> entry;  // only this one
  bool single_entry = false;         // without `entry`, the file must have just one
  int64_t most_steps = 10'000'000;   // of evaluation, for each entry
};

struct Module {
  std::string name;  // the file's, without folder and extension
  std::string docstring;
  std::vector<Function> entries;
  std::vector<std::string> warnings;      // rendered
  std::vector<std::string> dependencies;  // the other files that were read
};

// Imports and np.load look in the folder of the source's path. A choice of entry or a binding that does not fit the
// file is a Fault::Usage.
Module elaborate(std::shared_ptr<const Source> source, const FrontendOptions& options);

}  // namespace ingot
