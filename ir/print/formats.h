// What `print` chooses among.
#pragma once

#include "ir/print/print.h"

namespace ingot::printing {

// Of programs without schedules: a graph file.
std::string print_graph_file(std::span<const Program> programs);
std::string print_step_list(const Program& program);
std::string print_tree(const Program& program);
std::string print_dot(std::span<const Program> programs);
std::string print_json(std::span<const Program> programs);
std::string print_json(std::span<const Snapshot> snapshots);

}  // namespace ingot::printing
