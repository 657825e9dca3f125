#include <zip.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "compiler/files/array_text.h"
#include "compiler/files/npy.h"
#include "compiler/files/npz.h"
#include "ir/diagnostic.h"
#include "tests/files/scratch_folder.h"

namespace ingot::files_test {
namespace {

using namespace std::string_literals;
using Catch::Matchers::ContainsSubstring;

std::string header(const char* descr, const char* shape, const char* fortran_order = "False") {
  return text("{{'descr': {}, 'fortran_order': {}, 'shape': {}, }}\n", descr, fortran_order, shape);
}

std::string npy(const std::string& dictionary, const std::string& data, char version = 1) {
  std::string length(version == 1 ? 2 : 4, '\0');
  length[0] = static_cast<char>(dictionary.size());
  return "\x93NUMPY"s + version + '\0' + length + dictionary + data;
}

Array load(const std::string& bytes) { return read_npy(ScratchFolder().put("a.npy", bytes)); }

Array counting(DType dtype, std::vector<int64_t> shape) {
  Array array = Array::zeros(dtype, std::move(shape));
  for (int64_t i = 0; i < array.count(); ++i) array.set(i, Integer{i});
  return array;
}

bool same(const Array& a, const Array& b) { return a.dtype == b.dtype && a.shape == b.shape && a.bytes == b.bytes; }

TEST_CASE("every layout of an .npy file is read", "[files]") {
  for (const char version : {1, 2, 3})
    CHECK(same(load(npy(header("'<i2'", "(2,)"), "\0\0\1\0"s, version)), counting(DType::I16, {2})));
  CHECK(same(load(npy(header("'|u1'", "(2, 1, 3)", "True"), "\0\3\1\4\2\5"s)), counting(DType::U8, {2, 1, 3})));
  CHECK(same(load(npy(header("'|b1'", "(2,)"), "\0\7"s)), counting(DType::Bool, {2})));
  CHECK(same(load(npy(header("'<f8'", "(3, 0)", "True"), "")), counting(DType::F64, {3, 0})));
  CHECK(format_array(load(npy(header("'>c8'", "()"), "\x3F\x80\0\0\xC0\0\0\0"s))) == "(1-2j)");

  const long double wide[] = {0.1L, -2.0L};
  const std::string data(reinterpret_cast<const char*>(wide), sizeof wide);
  CHECK(to_double(load(npy(header("'<f16'", "(2,)"), data)).get(0)) == 0.1);
  CHECK(to_complex(load(npy(header("'<c32'", "()"), data)).get(0)) == std::complex(0.1, -2.0));
}

TEST_CASE("a bad .npy file is refused by name", "[files]") {
  const std::pair<std::string, const char*> faults[] = {
      {"1, 2, 3", "not an .npy file"},
      {"PK\3\4", ".npz archive"},
      {npy(header("'<f4'", "()"), "abcd", 4), "version 4"},
      {npy(header("'|O'", "(1,)"), ""), "objects"},
      {npy(header("'<U3'", "(1,)"), ""), "strings"},
      {npy(header("[('a', '<f4')]", "(1,)"), ""), "structured"},
      {npy(header("'<f4'", "(-1,)"), ""), "malformed"},
      {npy("{'descr': '<f4'}", ""), "malformed"},
      {npy(header("'<f4'", "(1000000000000,)"), "abcd"), "truncated"},
      {npy(header("'<f4'", "(4294967296, 4294967296)"), ""), "too large"},
  };
  for (const auto& [bytes, words] : faults)
    CHECK_THROWS_WITH(load(bytes), ContainsSubstring("a.npy") && ContainsSubstring(words));

  const std::string whole = encode_npy(counting(DType::I8, {3}));
  for (size_t size = 0; size < whole.size(); ++size) CHECK_THROWS_AS(load(whole.substr(0, size)), Error);
}

TEST_CASE("written arrays are read back", "[files]") {
  const ScratchFolder folder;
  for (const DType dtype : all_dtypes()) {
    const Array expected = counting(dtype == DType::BF16 ? DType::F32 : dtype, {2, 3});
    write_npy(folder.path("a.npy"), counting(dtype, {2, 3}));
    CHECK(same(read_npy(folder.path("a.npy")), expected));
    CHECK((folder.get("a.npy").size() - expected.bytes.size()) % 64 == 0);
  }
}

TEST_CASE("an archive keeps its order and bears no date", "[files]") {
  const ScratchFolder folder;
  const Array large = counting(DType::F64, {300000});
  write_npz(folder.path("a.npz"), {{"p.1", large}, {"α", counting(DType::I8, {})}});
  NpzReader reader(folder.path("a.npz"));
  CHECK(join(reader.names()) == "p.1, α");
  CHECK(same(reader.read("p.1"), large));
  CHECK_THROWS_WITH(reader.read("q"), ContainsSubstring("no array named 'q'"));
  CHECK(folder.get("a.npz").substr(10, 4) == "\0\0\x21\0"s);

  write_npz(folder.path("empty.npz"), {});
  CHECK(NpzReader(folder.path("empty.npz")).names().empty());
  CHECK_THROWS_AS(write_npz(folder.path("twice.npz"), {{"a", large}, {"a", large}}), Error);
}

TEST_CASE("a compressed archive is read", "[files]") {
  const ScratchFolder folder;
  const Array array = counting(DType::I64, {1000});
  const std::string member = encode_npy(array);
  zip_t* archive = zip_open(folder.path("a.npz").c_str(), ZIP_CREATE, nullptr);
  zip_file_add(archive, "x.npy", zip_source_buffer(archive, member.data(), member.size(), 0), 0);
  REQUIRE(zip_close(archive) == 0);
  REQUIRE(folder.get("a.npz").size() < member.size());
  CHECK(same(NpzReader(folder.path("a.npz")).read("x"), array));
}

TEST_CASE("a damaged archive is refused by name", "[files]") {
  const ScratchFolder folder;
  write_npz(folder.path("a.npz"), {{"x", counting(DType::I64, {1000})}});
  std::string bytes = folder.get("a.npz");
  CHECK_THROWS_WITH(NpzReader(folder.put("cut.npz", bytes.substr(0, 4000))), ContainsSubstring("cut.npz"));
  bytes[4000] ^= 1;
  CHECK_THROWS_WITH(NpzReader(folder.put("bit.npz", bytes)).read("x"), ContainsSubstring("bit.npz' is damaged"));
}

}  // namespace
}  // namespace ingot::files_test
