// Stands in for libnvrtc.so.13. Every architecture gets the same code.
#include <nvrtc.h>

#include <algorithm>
#include <cstring>
#include <span>

#include "tests/emulator/host_compiler.h"
#include "tests/emulator/image.h"

struct _nvrtcProgram {
  std::string source, log, cubin, ptx;
};

namespace {

constexpr int architectures[] = {75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121};

nvrtcResult give(auto* result, auto value) {
  *result = value;
  return NVRTC_SUCCESS;
}

nvrtcResult give_bytes(char* result, const std::string& bytes, size_t size) {
  std::memcpy(result, bytes.c_str(), size);
  return NVRTC_SUCCESS;
}

bool names_unknown_architecture(std::string_view option) {
  if (!option.starts_with("-arch=") && !option.starts_with("--gpu-architecture=")) return false;
  return std::ranges::count(architectures, std::atoi(option.data() + option.find('_') + 1)) == 0;
}

}  // namespace

nvrtcResult nvrtcVersion(int* major, int* minor) {
  *major = 13;
  return give(minor, 0);
}

const char* nvrtcGetErrorString(nvrtcResult result) {
  switch (result) {
    case NVRTC_SUCCESS: return "NVRTC_SUCCESS";
    case NVRTC_ERROR_INVALID_INPUT: return "NVRTC_ERROR_INVALID_INPUT";
    case NVRTC_ERROR_INVALID_OPTION: return "NVRTC_ERROR_INVALID_OPTION";
    case NVRTC_ERROR_COMPILATION: return "NVRTC_ERROR_COMPILATION";
    default: return "NVRTC_ERROR unknown";
  }
}

nvrtcResult nvrtcGetNumSupportedArchs(int* count) { return give(count, std::size(architectures)); }

nvrtcResult nvrtcGetSupportedArchs(int* supported) {
  std::ranges::copy(architectures, supported);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source, const char*, int header_count,
                               const char* const*, const char* const*) {
  return source && header_count == 0 ? give(program, new _nvrtcProgram{source}) : NVRTC_ERROR_INVALID_INPUT;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program) {
  delete *program;
  return give(program, nullptr);
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int option_count, const char* const* options) {
  if (std::ranges::any_of(std::span(options, option_count), names_unknown_architecture)) {
    program->log = "nvrtc: error: invalid value for --gpu-architecture (-arch)";
    return NVRTC_ERROR_INVALID_OPTION;
  }
  auto [object, log] = ingot::emulator::compile_for_host(program->source);
  program->log = std::move(log);
  if (object.empty()) return NVRTC_ERROR_COMPILATION;
  program->ptx = ingot::emulator::to_ptx(object);
  program->cubin = std::move(object);
  return NVRTC_SUCCESS;
}

// The sizes of texts count their final zeros.
nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram p, size_t* size) { return give(size, p->log.size() + 1); }
nvrtcResult nvrtcGetProgramLog(nvrtcProgram p, char* log) { return give_bytes(log, p->log, p->log.size() + 1); }
nvrtcResult nvrtcGetPTXSize(nvrtcProgram p, size_t* size) { return give(size, p->ptx.size() + 1); }
nvrtcResult nvrtcGetPTX(nvrtcProgram p, char* ptx) { return give_bytes(ptx, p->ptx, p->ptx.size() + 1); }
nvrtcResult nvrtcGetCUBINSize(nvrtcProgram p, size_t* size) { return give(size, p->cubin.size()); }
nvrtcResult nvrtcGetCUBIN(nvrtcProgram p, char* cubin) { return give_bytes(cubin, p->cubin, p->cubin.size()); }
