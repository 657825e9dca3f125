// What LLVM may fail at only through a fault of ours.
#pragma once

#include <llvm/Support/Error.h>

#include "ir/diagnostic.h"

namespace ingot::codegen::host {

inline void check(llvm::Error error) {
  if (error) bug("LLVM failed: {}", llvm::toString(std::move(error)));
}

template <class T>
T checked(llvm::Expected<T> outcome) {
  check(outcome.takeError());
  return std::move(*outcome);
}

}  // namespace ingot::codegen::host
