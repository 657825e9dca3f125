// A GPU's primary context, which the rest of the process shares.
#pragma once

#include <memory>
#include <shared_mutex>

#include "runtime/cuda/driver.h"

namespace ingot::runtime {

class PrimaryContext : public std::enable_shared_from_this<PrimaryContext> {
 public:
  // Makes it current for a while, unless it is already. Throws in a forked child, and once the driver has shut down.
  class Current {
   public:
    explicit Current(const PrimaryContext& context);
    Current(const Current&) = delete;
    ~Current();

   protected:
    const Driver& driver_;

   private:
    bool is_pushed_;
  };

  // Also lets this thread allocate and wait while some stream is being captured, which would else end that capture.
  class Relaxed : Current {
   public:
    explicit Relaxed(const PrimaryContext& context);
    ~Relaxed();

   private:
    CUstreamCaptureMode other_mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
  };

  explicit PrimaryContext(int index);
  PrimaryContext(const PrimaryContext&) = delete;
  ~PrimaryContext();

  CUcontext handle() const { return handle_; }
  int index() const { return index_; }
  const Gpu& gpu() const { return gpu_; }
  int64_t architecture() const { return architecture_; }

  // An owner that keeps the context alive, and that any thread may drop. Where CUDA must not be called, it leaks.
  template <class T>
  std::shared_ptr<T> own(T* handle, auto destroy) {
    return {handle, [self = shared_from_this(), destroy](T* unused) {
              ErrorRecord().guard([&] {
                const Relaxed relaxed(*self);
                destroy(unused);
              });
            }};
  }

 private:
  int index_;
  Gpu gpu_;
  int64_t architecture_;
  CUcontext handle_ = nullptr;
};

// Waiting for a whole device fails while any of its streams is being captured, and spoils that capture. So the
// runtime's own captures share this, and what waits in that way holds it alone.
std::shared_mutex& capture_mutex();

}  // namespace ingot::runtime
