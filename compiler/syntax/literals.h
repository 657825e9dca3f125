// The values of number literals and of escapes in strings.
#pragma once

#include <string>

#include "compiler/syntax/cursor.h"
#include "ir/literal.h"

namespace ingot::syntax {

// The cursor is at a digit, or at a point before one.
Literal read_number(Cursor& cursor);

// The cursor is at a backslash in a string that is not raw. Of an unknown escape only the backslash is read.
std::string read_escape(Cursor& cursor);

}  // namespace ingot::syntax
