#include "compiler/files/npy_header.h"

#include <algorithm>
#include <charconv>

#include "ir/diagnostic.h"

namespace ingot {
namespace {

constexpr std::string_view category_codes = "biufc";  // in the order of Category
constexpr size_t max_numpy_rank = 64;

std::string type_code(DType dtype) {
  return text("{}{}", category_codes[static_cast<size_t>(category(dtype))], byte_size(dtype));
}

const char* describe_elements(char code) {
  if (code == 'O') return "Python objects";
  if (code == 'S' || code == 'U') return "strings";
  if (code == 'M' || code == 'm') return "dates or durations";
  return code == 'V' ? "raw records" : "elements of an unknown type";
}

class HeaderParser {
 public:
  HeaderParser(std::string_view dictionary, const std::string& name) : rest_(dictionary), name_(name) {}

  NpyHeader run() && {
    std::vector<std::string_view> keys;
    require(accept("{"));
    items_until("}", [&] {
      keys.push_back(quoted());
      require(accept(":"));
      value(keys.back());
    });
    std::ranges::sort(keys);
    require(keys == std::vector<std::string_view>{"descr", "fortran_order", "shape"});
    return std::move(header_);
  }

 private:
  void require(bool condition) const {
    if (!condition) throw Error("{} is not a valid .npy file: its header is malformed", name_);
  }

  void skip_spaces() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

  bool accept(std::string_view expected) {
    skip_spaces();
    if (!rest_.starts_with(expected)) return false;
    rest_.remove_prefix(expected.size());
    return true;
  }

  void items_until(std::string_view closer, auto item) {
    while (!accept(closer)) {
      item();
      if (!accept(",")) return require(accept(closer));
    }
  }

  std::string_view quoted() {
    const char quote = accept("\"") ? '"' : '\'';
    require(quote == '"' || accept("'"));
    const std::string_view inside = rest_.substr(0, rest_.find(quote));
    require(inside.size() < rest_.size());
    rest_.remove_prefix(inside.size() + 1);
    return inside;
  }

  void value(std::string_view key) {
    if (key == "descr") {
      if (accept("[")) throw Error("{} holds a structured array; only arrays of numbers can be read", name_);
      element_type(quoted());
    } else if (key == "fortran_order") {
      header_.fortran_order = accept("True");
      require(header_.fortran_order || accept("False"));
    } else {
      require(key == "shape" && accept("("));
      items_until(")", [&] { extent(); });
    }
  }

  void extent() {
    int64_t size = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), size);
    require(error == std::errc{} && size >= 0 && header_.shape.size() < max_numpy_rank);
    rest_.remove_prefix(end - rest_.data());
    accept("L");  // Python 2 wrote this
    header_.shape.push_back(size);
  }

  // A byte order, a category and a size: "<f4".
  void element_type(std::string_view code) {
    header_.big_endian = code.starts_with('>');
    if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
    require(!code.empty());
    header_.long_double = code == "f16" || code == "c32";
    if (header_.long_double) code = code == "f16" ? "f8" : "c16";
    const auto dtypes = all_dtypes();
    const auto found = std::ranges::find(dtypes, code, type_code);
    if (found == dtypes.end())
      throw Error("{} holds {}; only arrays of numbers can be read", name_, describe_elements(code.front()));
    header_.dtype = *found;
  }

  std::string_view rest_;
  const std::string& name_;
  NpyHeader header_;
};

}  // namespace

NpyHeader parse_npy_header(std::string_view dictionary, const std::string& name) {
  return HeaderParser(dictionary, name).run();
}

std::string spell_npy_header(DType dtype, const std::vector<int64_t>& shape) {
  return text("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}", byte_size(dtype) == 1 ? '|' : '<',
              type_code(dtype), join(shape), shape.size() == 1 ? "," : "");
}

}  // namespace ingot
