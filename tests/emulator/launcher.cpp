// ingot-emulated: runs the `ingot` beside it, with the emulator's libraries in place of CUDA's.
#include <sysexits.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>

int main(int, char** arguments) {
  const std::filesystem::path folder = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  std::string libraries = folder.parent_path() / "lib/emulator", tool = folder / "ingot";
  if (const char* others = std::getenv("LD_LIBRARY_PATH"); others && *others) libraries += std::string(":") + others;
  setenv("LD_LIBRARY_PATH", libraries.c_str(), 1);
  arguments[0] = tool.data();
  execv(tool.c_str(), arguments);
  std::perror(("ingot-emulated: could not run " + tool).c_str());
  return EX_UNAVAILABLE;
}
