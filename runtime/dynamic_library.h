// Libraries that are loaded on first use, and stay loaded.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "runtime/failure.h"

namespace ingot::runtime {

struct LibrarySearch {
  const char* soname;
  const char* advice;                   // what to do if it is missing
  std::vector<std::string> folders;     // to try last
  std::vector<const char*> companions;  // what it needs from its own folder
  ingot_status status = INGOT_MISSING_LIBRARY;
};

// A library is looked for in this order, which the compiler follows too when it loads NVRTC:
//   1. a copy that the process has loaded already;
//   2. its plain soname, so that LD_LIBRARY_PATH, RUNPATH and the loader's cache apply;
//   3. for the CUDA toolkit, lib64 and lib under $CUDA_HOME, then under $CUDA_PATH, then /usr/local/cuda/lib64.
class DynamicLibrary {
 public:
  explicit DynamicLibrary(const LibrarySearch& search);

  template <class Pointer>
  Pointer find(const char* symbol) const {
    return reinterpret_cast<Pointer>(find_address(symbol));
  }
  std::string path() const;

 private:
  void* find_address(const char* symbol) const;

  void* handle_;
  ingot_status failure_status_;
};

// Declares a member that points to the function `name` of the member `library`, typed as its header declares it.
#define INGOT_BIND(name) decltype(&::name) name = INGOT_FIND(name)
#define INGOT_FIND(name) library.find<decltype(&::name)>(#name)

std::vector<std::string> cuda_toolkit_folders();

struct LibraryDescription {
  std::string version, path;
};

}  // namespace ingot::runtime
