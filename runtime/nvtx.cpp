#include "runtime/nvtx.h"

#include <nvtx3/nvToolsExt.h>

#include <cinttypes>
#include <cstdio>

namespace ingot::runtime {
namespace {

// Null unless a tool is attached.
nvtxDomainHandle_t domain() {
  static const nvtxDomainHandle_t handle = nvtxDomainCreateA("Ingot");
  return handle;
}

void push(const char* format, auto... arguments) {
  char name[256];
  std::snprintf(name, sizeof name, format, arguments...);
  const nvtxEventAttributes_t attributes{.version = NVTX_VERSION,
                                         .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                         .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                         .message = {.ascii = name}};
  nvtxDomainRangePushEx(domain(), &attributes);
}

}  // namespace

Range::Range(const ingot_entry& entry, const char* prefix) {
  if (domain()) push("%s%s.%s", prefix, entry.module->name, entry.name);
}

Range::Range(int64_t step) {
  if (domain()) push("step %" PRId64, step);
}

Range::~Range() {
  if (domain()) nvtxDomainRangePop(domain());
}

}  // namespace ingot::runtime
