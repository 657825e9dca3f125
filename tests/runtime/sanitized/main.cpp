// Built with ThreadSanitizer, which makes it fail on any race.
#include <cstdio>

#include "tests/runtime/chain.h"

int main() {
  using namespace ingot::testing;
  const std::string complaints = call_from_eight_threads(Chain(), Chain::Nothing);  // OpenBLAS is not instrumented
  std::fputs(complaints.c_str(), stderr);
  return complaints.empty() ? 0 : 1;
}
