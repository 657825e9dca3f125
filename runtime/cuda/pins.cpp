#include "runtime/cuda/pins.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <thread>

namespace ingot::runtime {
namespace {

using Flag = std::shared_ptr<std::atomic<bool>>;

// Set once the graph, its copies, their executables and all launches of those are gone.
Flag watch(CUgraph graph) {
  const Flag is_gone = std::make_shared<std::atomic<bool>>(false);
  const CUhostFn set = [](void* flag) { std::unique_ptr<Flag>(static_cast<Flag*>(flag))->get()->store(true); };
  auto* drivers_copy = new Flag(is_gone);
  CUuserObject object = nullptr;
  CUresult result = driver().cuUserObjectCreate(&object, drivers_copy, set, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
  if (result != CUDA_SUCCESS) {
    delete drivers_copy;
  } else {
    result = driver().cuGraphRetainUserObject(graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE);
    if (result != CUDA_SUCCESS) driver().cuUserObjectRelease(object, 1);
  }
  check(result, "tie the context's memory to the captured graph");
  return is_gone;
}

}  // namespace

struct Pin {
  cuuint64_t capture;
  Flag is_gone;
  std::vector<Resource> resources;
};

namespace {

bool is_needed(const Pin& pin) { return !*pin.is_gone; }

std::vector<Pin> take_needless(std::vector<Pin>& pins) {
  const auto rest = std::ranges::partition(pins, is_needed);
  std::vector<Pin> needless(std::move_iterator(rest.begin()), std::move_iterator(rest.end()));
  pins.erase(rest.begin(), rest.end());
  return needless;
}

struct Orphans {
  std::mutex mutex;
  std::vector<Pin> pins;
};

// Never destroyed: CUDA must not be called while the process exits.
Orphans& orphans() {
  static auto* const all = new Orphans;
  return *all;
}

}  // namespace

Pins::Pins() = default;

Pins::~Pins() {
  if (pins_.empty()) return;
  ErrorRecord().guard([&] {
    const std::lock_guard lock(orphans().mutex);
    std::ranges::move(pins_, std::back_inserter(orphans().pins));
  });
}

void Pins::add(const Capture& capture, const Resource& resource) {
  auto pin = std::ranges::find(pins_, capture.id, &Pin::capture);
  if (pin == pins_.end()) pin = pins_.insert(pin, {capture.id, watch(capture.graph)});
  if (std::ranges::count(pin->resources, resource) == 0) pin->resources.push_back(resource);
}

void Pins::collect(std::vector<Resource>& unused) {
  for (Pin& pin : take_needless(pins_))
    for (Resource& resource : pin.resources)
      if (Resource taken = std::move(resource); taken.use_count() == 1) unused.push_back(std::move(taken));
}

void Pins::await(std::chrono::milliseconds patience) const {
  for (constexpr std::chrono::milliseconds step(1); patience.count() > 0 && std::ranges::any_of(pins_, is_needed);
       patience -= step)
    std::this_thread::sleep_for(step);
}

bool Pins::empty() const { return pins_.empty(); }

void release_orphans() {
  std::vector<Pin> needless;  // dropped outside the lock
  const std::lock_guard lock(orphans().mutex);
  needless = take_needless(orphans().pins);
}

}  // namespace ingot::runtime
