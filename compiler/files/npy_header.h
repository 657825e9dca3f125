// The Python dictionary at the start of an .npy file.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ir/dtype.h"

namespace ingot {

struct NpyHeader {
  DType dtype = DType::F32;
  std::vector<int64_t> shape;
  bool fortran_order = false;
  bool big_endian = false;
  bool long_double = false;  // the file's numbers are wider than those of `dtype`, which is f64 or c128
};

// `name` is how errors speak of the file.
NpyHeader parse_npy_header(std::string_view dictionary, const std::string& name);

// For a row-major array in this machine's byte order.
std::string spell_npy_header(DType dtype, const std::vector<int64_t>& shape);

}  // namespace ingot
