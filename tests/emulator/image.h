// The emulator's "cubin" is a shared object for the host. Its "PTX" is the same in hexadecimal, since PTX is text.
#pragma once

#include <charconv>
#include <string>
#include <string_view>

namespace ingot::emulator {

constexpr std::string_view ptx_heading = "// Ingot emulator\n";

inline std::string to_ptx(std::string_view cubin) {
  std::string ptx(ptx_heading);
  for (unsigned char byte : cubin)
    for (int digit : {byte / 16, byte % 16}) ptx += "0123456789abcdef"[digit];
  return ptx;
}

inline std::string to_cubin(std::string_view ptx) {
  std::string cubin;
  for (size_t i = ptx_heading.size(); i + 1 < ptx.size(); i += 2) {
    unsigned char byte = 0;
    std::from_chars(ptx.data() + i, ptx.data() + i + 2, byte, 16);
    cubin += static_cast<char>(byte);
  }
  return cubin;
}

}  // namespace ingot::emulator
