// NumPy's file format for one array.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "ir/literal.h"

namespace ingot {

// Reads any numeric array. Long doubles become f64 or c128.
Array read_npy(const std::string& path);
// NumPy has no bf16, so that is written as f32.
void write_npy(const std::string& path, const Array& array);

// Fills the buffer unless the input ends first, and returns the number of bytes read.
using ReadBytes = std::function<size_t(std::span<std::byte>)>;

// The same for a member of an archive. `name` is how errors speak of it.
Array decode_npy(const ReadBytes& read, const std::string& name);
std::string encode_npy(const Array& array);

}  // namespace ingot
