// The tool's commands. Each throws if it fails.
#pragma once

#include "compiler/cli/invocation.h"

namespace ingot::cli {

void run_command(const Invocation& invocation);
void profile_command(const Invocation& invocation);
void check_command(const Invocation& invocation);
void print_command(const Invocation& invocation);
void explain_command(const Invocation& invocation);
void compile_command(const Invocation& invocation);
void info_command(const Invocation& invocation);

// Reads and elaborates the file, and shows its warnings.
Module read_module(const Invocation& invocation);

}  // namespace ingot::cli
