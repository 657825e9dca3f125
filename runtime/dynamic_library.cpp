#include "runtime/dynamic_library.h"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <cstdlib>

namespace ingot::runtime {
namespace {

constexpr int load_flags = RTLD_LAZY | RTLD_LOCAL;

void* find_loaded(const char* soname) { return dlopen(soname, load_flags | RTLD_NOLOAD); }

void* load(const LibrarySearch& search) {
  if (void* handle = find_loaded(search.soname)) return handle;
  if (void* handle = dlopen(search.soname, load_flags)) return handle;
  std::string reason = dlerror();
  for (const std::string& folder : search.folders) {
    const std::string path = concat(folder, "/", search.soname);
    if (access(path.c_str(), F_OK) != 0) continue;
    for (const char* companion : search.companions)
      if (!find_loaded(companion)) dlopen(concat(folder, "/", companion).c_str(), load_flags);
    if (void* handle = dlopen(path.c_str(), load_flags)) return handle;
    reason = dlerror();
  }
  throw Failure(search.status, "could not load ", search.soname, " (", reason, "); ", search.advice);
}

}  // namespace

DynamicLibrary::DynamicLibrary(const LibrarySearch& search) : handle_(load(search)), failure_status_(search.status) {}

void* DynamicLibrary::find_address(const char* symbol) const {
  if (void* address = dlsym(handle_, symbol)) return address;
  throw Failure(failure_status_, path(), " has no ", symbol, "; it may be too old");
}

std::string DynamicLibrary::path() const {
  const link_map* map = nullptr;
  return dlinfo(handle_, RTLD_DI_LINKMAP, &map) == 0 ? map->l_name : "";
}

std::vector<std::string> cuda_toolkit_folders() {
  std::vector<std::string> folders;
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"})
    if (const char* root = std::getenv(variable); root && *root)
      for (const char* folder : {"/lib64", "/lib"}) folders.push_back(concat(root, folder));
  folders.emplace_back("/usr/local/cuda/lib64");
  return folders;
}

}  // namespace ingot::runtime
