#include "runtime/cuda/kernels.h"

#include <span>
#include <utility>

#include "runtime/fields.h"

namespace ingot::runtime {
namespace {

std::span<const ingot_image* const> images(const ingot_module& module) {
  return {module.images, static_cast<size_t>(module.image_count)};
}

Failure no_code_for(const ingot_module& module, int64_t architecture) {
  std::string built;
  for (const ingot_image* image : images(module))
    built += concat(built.empty() ? "" : ", ", image->is_ptx ? "compute_" : "sm_", image->architecture);
  return Failure(INGOT_NO_DEVICE, "module ", module.name, " has no code for this sm_", architecture, " GPU",
                 built.empty() ? "" : ", only for ", built, "; build it with --arch sm_", architecture);
}

}  // namespace

const ingot_image* choose_image(const ingot_module& module, int64_t architecture) {
  const auto merit = [](const ingot_image* image) { return std::pair(!image->is_ptx, image->architecture); };
  const ingot_image* best = nullptr;
  for (const ingot_image* image : images(module)) {
    const bool runs =
        image->architecture <= architecture && (image->is_ptx || image->architecture / 10 == architecture / 10);
    if (runs && (!best || merit(image) > merit(best))) best = image;
  }
  return best;
}

Kernels::Kernels(const ingot_module& module, int64_t architecture) : functions_(module.kernel_count) {
  if (module.kernel_count == 0) return;
  if (const ingot_image* image = choose_image(module, architecture))
    check(driver().cuLibraryLoadData(&library_, image->bytes, nullptr, nullptr, 0, nullptr, nullptr, 0),
          "load the kernels of module ", module.name);
  else if (!INGOT_HAS_FIELD(module, find_kernel) || !module.find_kernel)
    throw no_code_for(module, architecture);
}

Kernels::~Kernels() {
  if (library_) ErrorRecord().guard([&] { driver().cuLibraryUnload(library_); });
}

CUfunction Kernels::find(const ingot_module& module, int64_t kernel) {
  if (kernel < 0 || kernel >= std::ssize(functions_))
    throw Failure(INGOT_INTERNAL_ERROR, "module ", module.name, " has no kernel ", kernel);
  const char* name = module.kernel_names[kernel];
  if (!library_) {
    if (void* handle = module.find_kernel(kernel)) return static_cast<CUfunction>(handle);
    throw Failure(INGOT_NO_DEVICE, "module ", module.name, " has no code for kernel ", name, " on this GPU");
  }
  if (!functions_[kernel]) {
    CUkernel handle = nullptr;
    check(driver().cuLibraryGetKernel(&handle, library_, name), "find kernel ", name);
    check(driver().cuKernelGetFunction(&functions_[kernel], handle), "load kernel ", name);
  }
  return functions_[kernel];
}

}  // namespace ingot::runtime
