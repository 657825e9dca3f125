#include "codegen/cuda/nvrtc.h"

#include <dlfcn.h>
#include <nvrtc.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <future>
#include <thread>

namespace ingot::codegen::cuda {
namespace {

constexpr const char* soname = "libnvrtc.so.13";

// In the order in which the runtime looks for its libraries.
void* open_library() {
  std::vector<std::string> folders{""};
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"})
    if (const char* root = std::getenv(variable); root != nullptr && *root != 0)
      for (const char* folder : {"lib64", "lib"}) folders.push_back(text("{}/{}/", root, folder));
  folders.emplace_back("/usr/local/cuda/lib64/");
  for (const std::string& folder : folders)
    if (void* library = dlopen((folder + soname).c_str(), RTLD_NOW | RTLD_LOCAL)) return library;
  return nullptr;
}

void* library() {
  static void* const handle = open_library();
  return handle;
}

template <class Function>
Function* find(const char* name) {
  void* symbol = library() != nullptr ? dlsym(library(), name) : nullptr;
  if (symbol == nullptr)
    throw Error("compiling for CUDA needs {}, which was not found", soname)
        .hint("install CUDA Toolkit 13 and set CUDA_HOME, or use --target cpu")
        .blame(Fault::Machine);
  return reinterpret_cast<Function*>(symbol);
}

#define NVRTC(function) find<decltype(nvrtc##function)>("nvrtc" #function)

void check(nvrtcResult result) {
  if (result != NVRTC_SUCCESS) throw Error("NVRTC failed: {}", NVRTC(GetErrorString)(result)).blame(Fault::Machine);
}

void check_architecture(int architecture) {
  int count = 0;
  check(NVRTC(GetNumSupportedArchs)(&count));
  std::vector<int> supported(count);
  check(NVRTC(GetSupportedArchs)(supported.data()));
  if (std::ranges::count(supported, architecture) == 0)
    throw Error("NVRTC cannot compile for sm_{}; it knows {}", architecture,
                join(supported, [](int a) { return text("sm_{}", a); }))
        .blame(Fault::Usage);
}

class Program {
 public:
  explicit Program(const std::string& source) {
    // Line information would hold the working folder of a relative name.
    check(NVRTC(CreateProgram)(&program_, source.c_str(), "/kernels.cu", 0, nullptr, nullptr));
  }
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program() { destroy_(&program_); }

  void compile(const std::vector<std::string>& flags) {
    std::vector<const char*> pointers;
    pointers.reserve(flags.size());
    for (const std::string& flag : flags) pointers.push_back(flag.c_str());
    const nvrtcResult result = NVRTC(CompileProgram)(program_, static_cast<int>(pointers.size()), pointers.data());
    if (result == NVRTC_ERROR_COMPILATION) {
      const std::string log = fetch(NVRTC(GetProgramLogSize), NVRTC(GetProgramLog));
      const size_t start = log.rfind('\n', log.find("error")) + 1;
      bug("the generated CUDA does not compile: {}", log.substr(start, log.find('\n', start) - start));
    }
    check(result);
  }

  std::string fetch(nvrtcResult (*get_size)(nvrtcProgram, size_t*), nvrtcResult (*get)(nvrtcProgram, char*)) const {
    size_t size = 0;
    check(get_size(program_, &size));
    std::string bytes(size, '\0');
    check(get(program_, bytes.data()));
    return bytes;
  }

 private:
  decltype(nvrtcDestroyProgram)* destroy_ = NVRTC(DestroyProgram);
  nvrtcProgram program_ = nullptr;
};

// One run of NVRTC.
struct Job {
  const SourceText::Unit* unit;
  int architecture;
  bool keeps_ptx;
  size_t image;  // the position of its cubin, which its PTX follows
};

std::vector<Job> jobs_for(const SourceText& source, const CodegenOptions& options) {
  std::vector<Job> jobs;
  size_t images = 0;
  for (const int architecture : options.architectures) {
    const bool keeps_ptx = options.keep_ptx && architecture == std::ranges::max(options.architectures);
    for (const SourceText::Unit& unit : source.units()) {
      jobs.push_back({&unit, architecture, keeps_ptx, images});
      images += keeps_ptx ? 2 : 1;
    }
  }
  return jobs;
}

void run(const Job& job, const SourceText& source, const CodegenOptions& options, std::vector<std::string>& images) {
  // With its cache, NVRTC would open the driver.
  std::vector<std::string> flags{text("-arch=sm_{}", job.architecture), "-std=c++17", "-minimal", "-no-cache"};
  // Not --use_fast_math, whose pow gets negative bases wrong.
  if (options.fast_math)
    flags.insert(flags.end(), {"-prec-div=false", "-prec-sqrt=false", "-ftz=true", "-DINGOT_ROUGH_QUOTIENTS"});
  if (options.has_line_info) flags.emplace_back("-lineinfo");
  Program program(source.of(*job.unit));
  program.compile(flags);
  images[job.image] = program.fetch(NVRTC(GetCUBINSize), NVRTC(GetCUBIN));
  if (job.keeps_ptx) images[job.image + 1] = program.fetch(NVRTC(GetPTXSize), NVRTC(GetPTX));
}

}  // namespace

std::vector<Image> images_of(const SourceText& source, const CodegenOptions& options) {
  std::vector<Image> images;
  for (const Job& job : jobs_for(source, options)) {
    check_architecture(job.architecture);
    images.push_back({job.architecture, false, job.unit->first_kernel});
    if (job.keeps_ptx) images.push_back({job.architecture, true, job.unit->first_kernel});
  }
  return images;
}

std::vector<std::string> compile(const SourceText& source, const CodegenOptions& options) {
  // Each takes a hundred megabytes or two.
  constexpr unsigned most_threads = 4;
  std::vector<std::string> images(images_of(source, options).size());
  std::vector<Job> jobs = jobs_for(source, options);
  // The longest go first, so that the threads end together.
  std::ranges::stable_sort(jobs, std::greater(), [](const Job& job) { return job.unit->work; });
  std::atomic<size_t> next_job = 0;
  const auto work = [&] {
    for (size_t job = next_job++; job < jobs.size(); job = next_job++) run(jobs[job], source, options, images);
  };
  std::vector<std::future<void>> workers(
      std::min<size_t>(std::clamp(std::thread::hardware_concurrency(), 1U, most_threads), jobs.size()));
  for (std::future<void>& worker : workers) worker = std::async(std::launch::async, work);
  for (std::future<void>& worker : workers) worker.get();
  return images;
}

std::string nvrtc_version() {
  if (library() == nullptr) return "not found";
  int major = 0;
  int minor = 0;
  check(NVRTC(Version)(&major, &minor));
  return text("{}.{}", major, minor);
}

}  // namespace ingot::codegen::cuda
