#include "tests/emulator/ledger.h"

#include <atomic>
#include <map>
#include <mutex>
#include <string>
#include <utility>

namespace ingot::emulator {
namespace {

struct Tally {
  long calls = 0, refusals_left = 0;
};

std::atomic<long> object_count;

std::mutex mutex;  // of all below
long calls_until_refusal = -1;
const char* last_refused = "";

Tally& tally(std::string_view function) {
  static auto& all = *new std::map<std::string, Tally, std::less<>>;
  const auto found = all.find(function);
  return found != all.end() ? found->second : all[std::string(function)];
}

}  // namespace

bool is_refused(const char* function) {
  const std::lock_guard lock(mutex);
  auto& [calls, refusals_left] = tally(function);
  ++calls;
  if (refusals_left > 0) {
    --refusals_left;
  } else {
    const bool is_due = calls_until_refusal == 0;
    if (calls_until_refusal >= 0) --calls_until_refusal;
    if (!is_due) return false;
  }
  last_refused = function;
  return true;
}

Counted::Counted() { ++object_count; }
Counted::~Counted() { --object_count; }

}  // namespace ingot::emulator

using namespace ingot::emulator;

long ingot_emulator_calls(const char* function) {
  const std::lock_guard lock(mutex);
  return tally(function).calls;
}

void ingot_emulator_refuse(const char* function, long count) {
  const std::lock_guard lock(mutex);
  tally(function).refusals_left = count;
}

long ingot_emulator_refuse_after(long calls) {
  const std::lock_guard lock(mutex);
  return std::exchange(calls_until_refusal, calls);
}

const char* ingot_emulator_last_refused() {
  const std::lock_guard lock(mutex);
  return last_refused;
}

long ingot_emulator_objects() { return object_count; }
