// Whole-or-nothing writing: a failure leaves earlier files as they were, and nothing else behind.
// Symbolic links are followed. Devices and pipes, which can't be replaced, are written in place.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace ingot {

void write_file(const std::string& path, std::string_view contents);

// Replaces no file until all have been written.
void write_files(const std::vector<std::pair<std::string, std::string>>& paths_and_contents);

}  // namespace ingot
