// The passes, in their order.
#pragma once

#include "ir/schedule.h"
#include "ir/verify.h"

namespace ingot {

struct PassOptions {
  Target target = Target::Cuda;
  bool optimize = true;  // false is -O0: no simplification and no fusion
  bool checks_nan = false;
};

struct Pass {
  std::string_view name;
  void (*run)(Program&, const PassOptions&);
  Stage establishes;
  bool sees_to_regions = false;  // so it is run on the entry alone, not on each body first
};

// The name under which observers see the program before the first pass.
inline constexpr std::string_view before_passes = "elaborate";

std::span<const Pass> pipeline();

using PassObserver = std::function<void(std::string_view pass, const Program&)>;

// The last pass that can find fault with a program, but for sizes that overflow.
inline constexpr std::string_view last_checking_pass = "differentiate";

// Verifies the program after each pass, then shows it to the observer. Stops after the pass `last`, if there is one.
Program run_passes(Function function, const PassOptions& options, const PassObserver& observe = {},
                   std::string_view last = {});

}  // namespace ingot
