// embed_ptx SOURCE OUTPUT NAME: compiles CUDA source for the oldest GPUs, into a C++ file that defines its PTX as NAME.
#include <nvrtc.h>

#include <fstream>
#include <iostream>
#include <sstream>

int main(int count, char** arguments) {
  if (count != 4) return 2;
  std::ostringstream source;
  source << std::ifstream(arguments[1]).rdbuf();
  nvrtcProgram program = nullptr;
  nvrtcCreateProgram(&program, source.str().c_str(), arguments[1], 0, nullptr, nullptr);
  const auto fetch = [&](auto get_size, auto get) {
    size_t size = 1;
    get_size(program, &size);
    std::string text(size, '\0');
    get(program, text.data());
    return text.substr(0, size - 1);
  };

  const char* options[] = {"-arch=compute_75", "-std=c++17", "-no-cache"};
  const nvrtcResult result = nvrtcCompileProgram(program, std::size(options), options);
  std::cerr << fetch(nvrtcGetProgramLogSize, nvrtcGetProgramLog);
  if (result != NVRTC_SUCCESS) return 1;

  // A driver refuses PTX that is labelled as a later toolkit's, though code for these GPUs uses nothing new.
  const std::string ptx = fetch(nvrtcGetPTXSize, nvrtcGetPTX);
  std::ofstream output(arguments[2]);
  output << "namespace ingot::runtime {\nextern const char " << arguments[3] << "[] = R\"ptx(.version 9.0\n"
         << ptx.substr(ptx.find(".target")) << ")ptx\";\n}\n";
  return output.flush() ? 0 : 1;
}
