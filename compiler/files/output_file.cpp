#include "compiler/files/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <list>

#include "ir/diagnostic.h"

namespace ingot {
namespace {

namespace fs = std::filesystem;

// /dev/stdout leads to such a path. The shell may have opened a regular file there, which must not be replaced.
bool names_open_descriptor(const fs::path& path) {
  std::error_code ignored;
  return fs::equivalent(path.parent_path(), "/proc/self/fd", ignored);
}

// Unlike fs::canonical, also follows a link to a file that does not exist yet. The links must form no cycle.
fs::path follow_links(fs::path path) {
  while (!names_open_descriptor(path)) {
    std::error_code not_a_link;
    const fs::path target = fs::read_symlink(path, not_a_link);
    if (not_a_link) break;
    path = path.parent_path() / target;
  }
  return path;
}

class Output {
 public:
  Output(std::string path, std::string_view contents) : path_(std::move(path)), contents_(contents) {}
  Output(const Output&) = delete;

  ~Output() {
    if (descriptor_ >= 0) close(descriptor_);
    if (!temporary_.empty()) unlink(temporary_.c_str());
  }

  // Writes the temporary file, or opens the device. Changes nothing that was there.
  void prepare() {
    struct stat existing{};
    const bool exists = stat(path_.c_str(), &existing) == 0;
    check(exists || (errno == ENOENT && !path_.empty()));
    destination_ = follow_links(path_);
    if (exists && names_open_descriptor(destination_)) {
      check((descriptor_ = dup(std::atoi(destination_.filename().c_str()))) >= 0);
    } else if (exists && !S_ISREG(existing.st_mode)) {
      check((descriptor_ = open(path_.c_str(), O_WRONLY | O_CLOEXEC)) >= 0);
    } else {
      if (exists) check(access(path_.c_str(), W_OK) == 0);
      create_temporary();
      if (exists) fchmod(descriptor_, existing.st_mode & ACCESSPERMS);  // some file systems have no permissions
      is_file_ = true;
      write_contents();
    }
  }

  void write_to_device() {
    if (!is_file_) write_contents();
  }

  // Some file systems report a full disk only now.
  void finish() {
    if (is_file_ && temporary_.empty())
      name_temporary([&](const char* name) {
        return linkat(AT_FDCWD, path_of_descriptor().c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
      });
    check(close(std::exchange(descriptor_, -1)) == 0);
  }

  void replace_file() {
    if (!temporary_.empty()) check(rename(temporary_.c_str(), destination_.c_str()) == 0);
    temporary_.clear();
  }

 private:
  void check(bool succeeded) const {
    if (succeeded) return;
    const int code = errno;
    const bool machine = code == ENOSPC || code == EDQUOT || code == EFBIG || code == EIO || code == ENOMEM;
    const char* reason = code == ENOENT   ? "its folder does not exist"
                         : code == EISDIR ? "it is a folder"
                                          : std::strerror(code);
    throw Error("can't write '{}': {}", path_, reason).blame(machine ? Fault::Machine : Fault::Input);
  }

  std::string path_of_descriptor() const { return text("/proc/self/fd/{}", descriptor_); }

  // Without a name where the file system allows, so that even a kill leaves nothing behind.
  void create_temporary() {
    descriptor_ = open((destination_.parent_path() / ".").c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, DEFFILEMODE);
    if (descriptor_ >= 0 && access(path_of_descriptor().c_str(), F_OK) == 0) return;
    if (descriptor_ >= 0) close(descriptor_);
    name_temporary([&](const char* name) {
      return (descriptor_ = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE)) >= 0;
    });
  }

  // `create` must fail if the name is taken. mkstemp would ignore the user's umask.
  void name_temporary(const auto& create) {
    for (int attempt = 0; temporary_.empty(); ++attempt) {
      const fs::path candidate = destination_.parent_path() / text(".ingot-{}-{}.tmp", getpid(), attempt);
      const bool is_made = create(candidate.c_str());
      check(is_made || errno == EEXIST);
      if (is_made) temporary_ = candidate;
    }
  }

  void write_contents() {
    for (std::string_view rest = contents_; !rest.empty();) {
      const ssize_t written = write(descriptor_, rest.data(), rest.size());
      check(written >= 0 || errno == EINTR);
      if (written > 0) rest.remove_prefix(written);
    }
  }

  std::string path_;
  std::string_view contents_;
  fs::path destination_;
  fs::path temporary_;
  int descriptor_ = -1;
  bool is_file_ = false;
};

void write_all(std::list<Output>& outputs) {
  for (Output& output : outputs) output.prepare();
  for (Output& output : outputs) output.write_to_device();
  for (Output& output : outputs) output.finish();
  for (Output& output : outputs) output.replace_file();
}

}  // namespace

void write_file(const std::string& path, std::string_view contents) {
  std::list<Output> outputs;
  outputs.emplace_back(path, contents);
  write_all(outputs);
}

void write_files(const std::vector<std::pair<std::string, std::string>>& paths_and_contents) {
  std::list<Output> outputs;
  for (const auto& [path, contents] : paths_and_contents) outputs.emplace_back(path, contents);
  write_all(outputs);
}

}  // namespace ingot
