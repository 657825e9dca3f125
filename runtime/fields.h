// Structs of the C interface, which may be older or newer than the runtime's own.
#pragma once

#include <cstddef>
#include <type_traits>

#define INGOT_HAS_FIELD(object, field)          \
  (static_cast<size_t>((object).struct_size) >= \
   offsetof(std::remove_cvref_t<decltype(object)>, field) + sizeof(decltype((object).field)))
