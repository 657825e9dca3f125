#include "codegen/cuda/source.h"

#include <algorithm>
#include <filesystem>

#include "codegen/prelude/embedded.h"
#include "codegen/scalar/c_printer.h"
#include "codegen/scalar/essence.h"
#include "ir/size.h"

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

std::string print_table(const scalar::Global& table) {
  const DType dtype = table.c_type == "float" ? DType::F32 : DType::F64;
  std::vector<std::string> numbers;
  numbers.reserve(table.numbers.size());
  for (const double number : table.numbers)
    numbers.push_back(scalar::spell_constant(convert(Literal(number), dtype), dtype));
  scalar::Writer w;
  w.line("");
  w.list(text("static __device__ const __align__(16) {} {}[] = {{", table.c_type, table.name), numbers, "};");
  return w.take();
}

std::string print_kernel(const scalar::Module& module, const scalar::Function& kernel, LineInfo line_info) {
  scalar::Writer w(file_namer(line_info));
  w.line("");
  const std::string blocks = kernel.resident_blocks > 0 ? text(", {}", kernel.resident_blocks) : "";
  // No __restrict__: it would allow loads to move ahead of the wait for earlier kernels.
  print_function(w, module, kernel,
                 text("extern \"C\" __global__ void __launch_bounds__({}{})", kernel.most_threads, blocks), "");
  return w.take();
}

}  // namespace

void SourceText::take_from(scalar::Module& module) {
  while (table_count_ < module.globals.size()) tables_ += print_table(module.globals[table_count_++]);
  while (numbers_.size() < module.functions.size()) {
    scalar::Function& kernel = module.functions[numbers_.size()];
    const auto [known, is_new] =
        numbers_by_essence_.emplace(essence_of(kernel, line_info_ != LineInfo::None), std::ssize(kernel_names_));
    numbers_.push_back(known->second);
    if (is_new) add_kernel(module, kernel);
    kernel = {kernel.name, kernel.kind};
  }
}

void SourceText::add_kernel(const scalar::Module& module, const scalar::Function& kernel) {
  // Small enough to keep two cores busy to the end.
  constexpr int64_t full_unit = work_in_a_second * 2 / 3;
  if (units_.empty() || units_.back().work >= full_unit) units_.push_back({std::ssize(kernel_names_)});
  units_.back().work += work_of_compiling(kernel);
  units_.back().kernels += print_kernel(module, kernel, line_info_);
  kernel_names_.push_back(kernel.name);
}

int64_t SourceText::work() const {
  int64_t work = 0;
  for (const Unit& unit : units_) work += unit.work;
  return work;
}

size_t SourceText::hash() const {
  size_t hash = std::hash<std::string>()(tables_);
  for (const Unit& unit : units_) hash = combine_hashes(hash, std::hash<std::string>()(unit.kernels));
  return hash;
}

std::string SourceText::of(const Unit& unit) const {
  return text("{}{}{}", prelude("cuda_prelude.cuh"), tables_, unit.kernels);
}

std::string SourceText::whole(const std::string& heading, const std::string& finder) const {
  scalar::Writer w;
  w.comment(heading);
  w.line("");
  w.verbatim(of({}));
  for (const Unit& unit : units_) w.verbatim(unit.kernels);
  std::vector<std::string> addresses;
  addresses.reserve(kernel_names_.size() + 1);
  for (const std::string& name : kernel_names_) addresses.push_back("(const void*)" + name);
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
