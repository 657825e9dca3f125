// Compiles CUDA source as C++, into a shared object that the stand-in driver can load.
#pragma once

#include <string>

namespace ingot::emulator {

struct Compilation {
  std::string object;  // empty on failure
  std::string log;
};

// $INGOT_EMULATOR_CXX overrides the compiler that built the project, and $INGOT_EMULATOR_CACHE the folder in the build
// tree where results are kept.
Compilation compile_for_host(const std::string& source);

}  // namespace ingot::emulator
