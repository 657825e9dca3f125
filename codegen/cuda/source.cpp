#include "codegen/cuda/source.h"

#include <algorithm>
#include <filesystem>

#include "codegen/prelude/embedded.h"
#include "codegen/scalar/c_printer.h"

namespace ingot::codegen::cuda {
namespace {

scalar::Writer::FileNamer file_namer(LineInfo line_info) {
  if (line_info == LineInfo::None) return {};
  return [line_info](const Source& source) {
    const std::filesystem::path path = source.path;
    std::string name = line_info == LineInfo::WholePath ? absolute(path) : "/" / path.filename();
    // The assembler reads no escapes.
    std::ranges::replace_if(name, [](unsigned char c) { return c < ' ' || c == '"' || c == '\\'; }, '_');
    return name;
  };
}

}  // namespace

std::string print_source(const scalar::Module& kernels, const std::string& heading, const std::string& finder,
                         LineInfo line_info) {
  scalar::Writer w(file_namer(line_info));
  w.comment(heading);
  w.line("");
  w.verbatim(prelude("cuda_prelude.cuh"));
  for (const scalar::Global& table : kernels.globals) {
    const DType dtype = table.c_type == "float" ? DType::F32 : DType::F64;
    std::vector<std::string> numbers;
    numbers.reserve(table.numbers.size());
    for (const double number : table.numbers)
      numbers.push_back(scalar::spell_constant(convert(Literal(number), dtype), dtype));
    w.line("");
    w.list(text("static __device__ const __align__(16) {} {}[] = {{", table.c_type, table.name), numbers, "};");
  }
  std::vector<std::string> addresses;
  for (const scalar::Function& kernel : kernels.functions) {
    w.line("");
    const std::string blocks = kernel.resident_blocks > 0 ? text(", {}", kernel.resident_blocks) : "";
    print_function(w, kernels, kernel,
                   text("extern \"C\" __global__ void __launch_bounds__({}{})", kernel.most_threads, blocks),
                   "__restrict__");
    addresses.push_back("(const void*)" + kernel.name);
  }
  addresses.emplace_back("nullptr");
  w.line("");
  w.line("#ifndef __CUDACC_RTC__");
  w.block(text("extern \"C\" void* {}(int64_t index)", finder), [&] {
    w.list("static const void* const kernels[] = {", addresses, "};");
    w.line("cudaKernel_t kernel = nullptr;");
    w.line("return cudaGetKernel(&kernel, kernels[index]) == cudaSuccess ? kernel : nullptr;");
  });
  w.line("#endif");
  return w.take();
}

}  // namespace ingot::codegen::cuda
