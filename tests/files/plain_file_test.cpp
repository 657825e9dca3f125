#include <fcntl.h>
#include <unistd.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "compiler/files/output_file.h"
#include "compiler/files/source_file.h"
#include "tests/files/scratch_folder.h"

namespace ingot::files_test {
namespace {

namespace fs = std::filesystem;
using Catch::Matchers::ContainsSubstring;

Fault fault_of_writing(const std::vector<std::pair<std::string, std::string>>& files) {
  try {
    write_files(files);
  } catch (const Error& error) {
    return error.fault;
  }
  throw std::logic_error("the files were written");
}

TEST_CASE("a source loses its byte-order mark and carriage returns", "[files]") {
  const ScratchFolder folder;
  CHECK(read_source(folder.put("a.ingot", "\xEF\xBB\xBFx\r\ny\rz\n"))->text == "x\ny\nz\n");
}

TEST_CASE("a source that is missing, a folder or huge is refused", "[files]") {
  const ScratchFolder folder;
  CHECK_THROWS_WITH(read_source(folder.path("absent.ingot")), ContainsSubstring("absent.ingot"));
  CHECK_THROWS_WITH(read_source(folder.path("")), ContainsSubstring("folder"));
  CHECK_THROWS_WITH(read_source(folder.put("big", std::string((16 << 20) + 1, '#'))), ContainsSubstring("too large"));
}

TEST_CASE("replacing a file keeps its permissions and the links to it", "[files]") {
  const ScratchFolder folder;
  fs::permissions(folder.put("old", "before"), fs::perms::owner_all);
  fs::create_symlink("old", folder.path("link"));
  fs::create_symlink("new", folder.path("dangling"));
  write_files({{folder.path("link"), "one"}, {folder.path("dangling"), "two"}});
  CHECK(folder.get("old") == "one");
  CHECK(folder.get("new") == "two");
  CHECK(fs::status(folder.path("old")).permissions() == fs::perms::owner_all);
  CHECK(folder.file_count() == 4);
}

TEST_CASE("a failed write changes no file and leaves no litter", "[files]") {
  const ScratchFolder folder;
  const std::string kept = folder.put("kept", "before");
  CHECK(fault_of_writing({{kept, "after"}, {folder.path("absent/file"), "x"}}) == Fault::Input);
  CHECK(fault_of_writing({{kept, "after"}, {folder.path(""), "x"}}) == Fault::Input);
  CHECK(fault_of_writing({{kept, "after"}, {"/dev/full", "x"}}) == Fault::Machine);
  CHECK(folder.get("kept") == "before");
  CHECK(folder.file_count() == 1);
}

TEST_CASE("devices and open descriptors are written in place", "[files]") {
  const ScratchFolder folder;
  const int log = open(folder.put("log", "first ").c_str(), O_WRONLY | O_APPEND);
  write_files({{"/dev/null", "nothing"}, {text("/dev/fd/{}", log), "second"}});
  close(log);
  CHECK(folder.get("log") == "first second");
  CHECK(fs::is_character_file("/dev/null"));
}

}  // namespace
}  // namespace ingot::files_test
