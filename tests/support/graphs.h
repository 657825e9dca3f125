// Graph files as strings, taken part of the way through the compiler.
#pragma once

#include <string>

#include "compiler/driver.h"

namespace ingot::test {

Module elaborated(const std::string& source, const FrontendOptions& options = {});
// The file's one entry, as the pass leaves it.
Program program_after(std::string_view pass, const std::string& source, const PassOptions& options = {});
Program scheduled(const std::string& source, const PassOptions& options = {});

// The outputs of `def f(PARAMETERS): return BODY` after the pass, as nested calls: "log1p(x)".
std::string after(std::string_view pass, const std::string& parameters, const std::string& body);
// The kinds of the steps, in order: "upload kernel download".
std::string steps_of(const std::string& source, const PassOptions& options = {});
// The rendered error that elaborating the source gives; empty if it gives none.
std::string refusal(const std::string& source);

}  // namespace ingot::test
