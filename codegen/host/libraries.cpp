#include "codegen/host/libraries.h"

#include <ingot/module.h>
#include <llvm/Object/ArchiveWriter.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Program.h>

#include <algorithm>
#include <fstream>
#include <utility>

#include "ir/diagnostic.h"

namespace ingot::codegen::host {
namespace {

class ScratchFolder {
 public:
  ScratchFolder() {
    if (const std::error_code failure = llvm::sys::fs::createUniqueDirectory("ingot", path_))
      throw Error("cannot make a temporary folder: {}", failure.message()).blame(Fault::Machine);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() { [[maybe_unused]] const std::error_code ignored = llvm::sys::fs::remove_directories(path_); }

  std::string operator/(const char* name) const { return text("{}/{}", path_.str().str(), name); }

 private:
  llvm::SmallString<128> path_;
};

std::string contents_of(const std::string& path) {
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  std::string contents(std::max<std::streamoff>(file.tellg(), 0), '\0');
  if (!file.seekg(0).read(contents.data(), std::ssize(contents)))
    throw Error("cannot read {}", path).blame(Fault::Machine);
  return contents;
}

std::optional<std::string> find_linker() {
  for (const char* name : {"cc", "gcc", "clang"})
    if (const llvm::ErrorOr<std::string> path = llvm::sys::findProgramByName(name)) return *path;
  return std::nullopt;
}

}  // namespace

std::string make_static_library(const std::string& object, const std::string& member_name) {
  const llvm::NewArchiveMember member(llvm::MemoryBufferRef(object, member_name));
  // With room for its list of symbols, the archive is not copied as it grows.
  std::string archive;
  archive.reserve(2 * object.size());
  llvm::raw_string_ostream stream(archive);
  if (llvm::Error failure =
          llvm::writeArchiveToStream(stream, member, llvm::SymtabWritingMode::NormalSymtab,
                                     llvm::object::Archive::K_GNU, /*Deterministic=*/true, /*Thin=*/false))
    bug("cannot make an archive: {}", llvm::toString(std::move(failure)));
  return archive;
}

std::optional<std::string> make_shared_library(std::string object, const std::string& soname,
                                               const std::string& accessor) {
  const std::optional<std::string> linker = find_linker();
  if (!linker) return std::nullopt;
  const ScratchFolder folder;
  const std::string input = folder / "module.o";
  const std::string output = folder / "module.so";
  const std::string log = folder / "log";
  if (!(std::ofstream(input, std::ios::binary) << std::exchange(object, {}) << std::flush))
    throw Error("cannot write {}", input).blame(Fault::Machine);

  // No shell sees these, and -Xlinker, unlike -Wl, does not split at commas.
  const std::string name = "--soname=" + soname;
  const std::string alias = text("--defsym={}={}", INGOT_MODULE_SYMBOL, accessor);
  const std::vector<llvm::StringRef> command{
      *linker,    "-shared", "-o",       output, input,
      "-Xlinker", name,      "-Xlinker", alias,  "-Wl,--no-undefined,--as-needed,-Bsymbolic",
      "-lm"};
  const std::vector<std::optional<llvm::StringRef>> streams{"", log, log};
  if (llvm::sys::ExecuteAndWait(*linker, command, std::nullopt, streams) != 0) {
    const std::string complaint = contents_of(log);
    throw Error("{} could not link {}: {}", *linker, soname, complaint.substr(0, complaint.find('\n')))
        .blame(Fault::Machine);
  }
  return contents_of(output);
}

}  // namespace ingot::codegen::host
