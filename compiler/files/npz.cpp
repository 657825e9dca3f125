#include "compiler/files/npz.h"

#include <zip.h>

#include <array>
#include <list>
#include <tuple>

#include "compiler/files/input_file.h"
#include "compiler/files/npy.h"
#include "compiler/files/output_file.h"
#include "ir/diagnostic.h"

namespace ingot {
namespace {

constexpr std::string_view suffix = ".npy";

template <class Handle, auto release>
using Owned = std::unique_ptr<Handle, std::integral_constant<decltype(release), release>>;

std::string member_name(const std::string& array_name) { return array_name + std::string(suffix); }

zip_t* open_archive(const std::string& path) {
  // libzip says little about a file that can't be read at all.
  std::array<std::byte, 1> first_byte;
  if (InputFile(path).read(first_byte) == 0) throw Error("'{}' is empty, not an .npz archive", path);
  int code = 0;
  if (zip_t* archive = zip_open(path.c_str(), ZIP_RDONLY, &code)) return archive;
  zip_error_t error;
  zip_error_init_with_code(&error, code);
  const std::string reason = zip_error_strerror(&error);
  zip_error_fini(&error);
  throw Error("'{}' is truncated or is not an .npz archive ({})", path, reason);
}

// Builds a zip file in memory, where only a lack of memory can fail.
class ArchiveBuilder {
 public:
  explicit ArchiveBuilder(const std::string& path)
      : path_(path), storage_(zip_source_buffer_create(nullptr, 0, 0, nullptr)) {
    check(storage_ != nullptr);
    archive_.reset(zip_open_from_source(storage_.get(), ZIP_TRUNCATE, nullptr));
    check(archive_ != nullptr);
    zip_source_keep(storage_.get());  // the archive took over our reference
    check(zip_set_archive_flag(archive_.get(), ZIP_AFL_CREATE_OR_KEEP_FILE_FOR_EMPTY_ARCHIVE, 1) == 0);
  }

  void add(const std::string& name, std::string contents) {
    constexpr zip_uint16_t first_dos_date = 1 << 5 | 1;  // 1 January 1980
    if (zip_name_locate(archive_.get(), name.c_str(), 0) >= 0)
      throw Error("can't write '{}': two of its members would be named '{}'", path_, name);
    const std::string& kept = members_.emplace_back(std::move(contents));
    Owned<zip_source_t, zip_source_free> source(zip_source_buffer(archive_.get(), kept.data(), kept.size(), 0));
    check(source != nullptr);
    const zip_int64_t index = zip_file_add(archive_.get(), name.c_str(), source.get(), ZIP_FL_ENC_UTF_8);
    check(index >= 0);
    std::ignore = source.release();  // now the archive's
    check(zip_set_file_compression(archive_.get(), index, ZIP_CM_STORE, 0) == 0);
    check(zip_file_set_dostime(archive_.get(), index, 0, first_dos_date, 0) == 0);
  }

  std::string finish() && {
    check(zip_close(archive_.get()) == 0);
    std::ignore = archive_.release();  // closing freed it
    members_.clear();
    zip_stat_t status;
    check(zip_source_stat(storage_.get(), &status) == 0 && zip_source_open(storage_.get()) == 0);
    std::string bytes(status.size, '\0');
    check(zip_source_read(storage_.get(), bytes.data(), bytes.size()) == std::ssize(bytes));
    return bytes;
  }

 private:
  void check(bool succeeded) const {
    if (succeeded) return;
    throw Error("can't write '{}': {}", path_, archive_ ? zip_strerror(archive_.get()) : "out of memory")
        .blame(Fault::Machine);
  }

  const std::string& path_;
  std::list<std::string> members_;  // libzip reads them when the archive is closed
  Owned<zip_source_t, zip_source_free> storage_;
  Owned<zip_t, zip_discard> archive_;
};

}  // namespace

NpzReader::NpzReader(std::string path) : path_(std::move(path)), archive_(open_archive(path_), zip_discard) {}

std::vector<std::string> NpzReader::names() const {
  std::vector<std::string> found;
  for (zip_int64_t i = 0, count = zip_get_num_entries(archive_.get(), 0); i < count; ++i) {
    const char* member = zip_get_name(archive_.get(), i, 0);
    const std::string_view name = member ? member : "";
    if (name.ends_with(suffix)) found.emplace_back(name.substr(0, name.size() - suffix.size()));
  }
  return found;
}

Array NpzReader::read(const std::string& name) {
  const zip_int64_t index = zip_name_locate(archive_.get(), member_name(name).c_str(), 0);
  if (index < 0) throw Error("'{}' has no array named '{}'", path_, name);
  const std::string description = text("'{}' in '{}'", name, path_);
  const Owned<zip_file_t, zip_fclose> member(zip_fopen_index(archive_.get(), index, 0));
  if (!member) throw Error("can't read {}: {}", description, zip_strerror(archive_.get()));
  const ReadBytes read_member = [&](std::span<std::byte> buffer) {
    size_t filled = 0;
    while (const zip_int64_t count = zip_fread(member.get(), buffer.data() + filled, buffer.size() - filled)) {
      if (count < 0) throw Error("{} is damaged: {}", description, zip_file_strerror(member.get()));
      filled += count;
    }
    return filled;
  };
  Array array = decode_npy(read_member, description);
  // libzip verifies the checksum on reaching the end.
  std::array<std::byte, 4096> surplus;
  while (read_member(surplus) > 0) continue;
  return array;
}

void write_npz(const std::string& path, const std::vector<std::pair<std::string, Array>>& arrays) {
  ArchiveBuilder builder(path);
  for (const auto& [name, array] : arrays) builder.add(member_name(name), encode_npy(array));
  write_file(path, std::move(builder).finish());
}

}  // namespace ingot
