// Programs as text, with or without their schedules. The same programs always give the same text.
#pragma once

#include "ir/schedule.h"

namespace ingot {

enum class Format : uint8_t { List, Tree, Dot, Json };

std::string print(std::span<const Program> programs, Format format);

struct Snapshot {
  std::string pass;
  std::vector<Program> programs;  // as that pass left them
};

// Each under its pass's name.
std::string print(std::span<const Snapshot> snapshots, Format format);

// "kernel", "host", "library", "transfer", "loop" or "branch".
std::string_view kind_of(const Step& step);

}  // namespace ingot
