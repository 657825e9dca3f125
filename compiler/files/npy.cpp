#include "compiler/files/npy.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "compiler/files/input_file.h"
#include "compiler/files/npy_header.h"
#include "compiler/files/output_file.h"
#include "ir/diagnostic.h"

namespace ingot {
namespace {

using Bytes = std::vector<std::byte>;

constexpr std::string_view magic = "\x93NUMPY";
constexpr size_t max_header_size = 1 << 20;
static_assert(sizeof(long double) == 16, "NumPy's long double is the machine's own, in 16 bytes");

std::string_view as_text(const Bytes& bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }

// Neither a header nor an archive's directory can be trusted with an allocation, so the buffer grows as data arrives.
Bytes read_up_to(const ReadBytes& read, size_t wanted) {
  constexpr size_t first_step = 1 << 20;
  Bytes bytes;
  size_t filled = 0;
  while (filled == bytes.size() && filled < wanted) {
    bytes.resize(std::min(wanted, std::max(first_step, 4 * filled)));
    filled += read(std::span(bytes).subspan(filled));
  }
  bytes.resize(filled);
  return bytes;
}

Bytes read_exactly(const ReadBytes& read, size_t wanted, const std::string& name, std::string_view part) {
  Bytes bytes = read_up_to(read, wanted);
  if (bytes.size() < wanted)
    throw Error("{} is truncated: its {} needs {} bytes, but only {} are there", name, part, wanted, bytes.size());
  return bytes;
}

NpyHeader read_header(const ReadBytes& read, const std::string& name) {
  const Bytes start = read_up_to(read, magic.size());
  if (as_text(start).starts_with("PK")) throw Error("{} is an .npz archive, not an .npy file", name);
  if (start.empty()) throw Error("{} is empty, not an .npy file", name);
  if (as_text(start) != magic) throw Error("{} is not an .npy file", name).hint("write it with np.save");
  const auto version = static_cast<int>(read_exactly(read, 2, name, "version").front());
  if (version < 1 || version > 3) throw Error("{} has .npy version {}; versions 1 to 3 can be read", name, version);
  const Bytes length_field = read_exactly(read, version == 1 ? 2 : 4, name, "header length");
  uint32_t length = 0;
  std::memcpy(&length, length_field.data(), length_field.size());
  if (length > max_header_size)
    throw Error("{} is not a valid .npy file: it claims a header of {} bytes", name, length);
  return parse_npy_header(as_text(read_exactly(read, length, name, "header")), name);
}

// As in NumPy, the other extents of an empty array must not overflow either.
size_t data_size(const std::vector<int64_t>& shape, int64_t element_size, const std::string& name) {
  int64_t size = element_size;
  for (const int64_t extent : shape)
    if (__builtin_mul_overflow(size, std::max<int64_t>(extent, 1), &size))
      throw Error("{} is not a valid .npy file: its shape ({}) is too large to exist", name, join(shape));
  return std::ranges::count(shape, 0) > 0 ? 0 : size;
}

void swap_byte_order(Bytes& bytes, int number_size) {
  for (auto number = bytes.begin(); number != bytes.end(); number += number_size)
    std::reverse(number, number + number_size);
}

Bytes narrow_long_doubles(const Bytes& wide) {
  const size_t count = wide.size() / sizeof(long double);
  Bytes narrow(count * sizeof(double));
  for (size_t i = 0; i < count; ++i) {
    long double value = 0;
    std::memcpy(&value, &wide[i * sizeof value], sizeof value);
    const auto rounded = static_cast<double>(value);
    std::memcpy(&narrow[i * sizeof rounded], &rounded, sizeof rounded);
  }
  return narrow;
}

Bytes to_row_major(const Bytes& column_major, const std::vector<int64_t>& shape, int element_size) {
  std::vector<int64_t> strides;
  int64_t stride = element_size;
  for (const int64_t extent : shape) strides.push_back(std::exchange(stride, stride * extent));

  Bytes row_major(column_major.size());
  std::vector<int64_t> index(shape.size());
  int64_t from = 0;
  for (size_t to = 0; to < row_major.size(); to += element_size) {
    std::memcpy(&row_major[to], &column_major[from], element_size);
    for (size_t axis = shape.size(); axis-- > 0;) {
      from += strides[axis];
      if (++index[axis] < shape[axis]) break;
      from -= std::exchange(index[axis], 0) * strides[axis];
    }
  }
  return row_major;
}

}  // namespace

Array decode_npy(const ReadBytes& read, const std::string& name) {
  const auto [dtype, shape, fortran_order, big_endian, long_double] = read_header(read, name);
  const int widening = long_double ? sizeof(long double) / sizeof(double) : 1;
  Bytes bytes = read_exactly(read, data_size(shape, widening * byte_size(dtype), name), name, "data");
  if (big_endian) swap_byte_order(bytes, widening * byte_size(real_dtype(dtype)));
  if (long_double) bytes = narrow_long_doubles(bytes);
  if (fortran_order) bytes = to_row_major(bytes, shape, byte_size(dtype));
  if (dtype == DType::Bool)
    for (std::byte& truth : bytes) truth = std::min(truth, std::byte{1});
  return {dtype, shape, std::move(bytes)};
}

std::string encode_npy(const Array& array) {
  if (array.dtype == DType::BF16) return encode_npy(array.as(DType::F32));
  constexpr size_t alignment = 64;
  constexpr size_t preamble_size = magic.size() + 4;
  std::string header = spell_npy_header(array.dtype, array.shape);
  header.append(alignment - 1 - (preamble_size + header.size()) % alignment, ' ') += '\n';
  std::string encoded(magic);
  encoded += {1, 0, static_cast<char>(header.size() & 0xFF), static_cast<char>(header.size() >> 8)};
  encoded.append(header).append(as_text(array.bytes));
  return encoded;
}

Array read_npy(const std::string& path) {
  InputFile file(path);
  return decode_npy([&](std::span<std::byte> buffer) { return file.read(buffer); }, text("'{}'", path));
}

void write_npy(const std::string& path, const Array& array) { write_file(path, encode_npy(array)); }

}  // namespace ingot
