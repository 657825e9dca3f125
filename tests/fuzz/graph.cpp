// Any text is either refused at a place in it, or gives graphs that the verifier accepts.
#include <cstdint>

#include "compiler/frontend/elaborate.h"
#include "ir/verify.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace ingot;
  const auto source = std::make_shared<const Source>("absent/fuzzed.ingot", std::string(data, data + size));
  // The only way to name a file outside that folder.
  if (source->text.find("load") != std::string::npos) return -1;
  try {
    for (Function& entry : elaborate(source, {.most_steps = 200'000}).entries)
      verify({std::move(entry)}, Stage::Elaborated, "elaborate");
  } catch (const Error& error) {
    if (error.location.source != source) bug("this error has no place in the file: {}", error.message);
    error.render();
  }
  return 0;
}
