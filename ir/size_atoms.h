// What the files of the size algebra share.
#pragma once

#include "ir/size.h"

namespace ingot {

// As given, with no attempt to simplify.
Size make_atom(Atom::Kind kind, std::vector<Size> operands);
std::strong_ordering compare(const Atom& a, const Atom& b);

Interval bounds_of(std::span<const Term> terms);
Interval bounds_of(Atom::Kind kind, std::span<const Size> operands);

}  // namespace ingot
