#include "runtime/fork.h"

#include <pthread.h>

namespace ingot::runtime {
namespace {

int process_generation = 0;  // changes only while a new child has a single thread

}  // namespace

ForkDetector::ForkDetector() : generation_(process_generation) {
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { ++process_generation; });
}

bool ForkDetector::has_forked() const { return generation_ != process_generation; }

}  // namespace ingot::runtime
