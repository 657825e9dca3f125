// Where a call waits for the GPU, by the rules that docs/embedding.md gives for the runtime.
#include <algorithm>
#include <ranges>

#include "compiler/explain/account.h"
#include "ir/print/words.h"
#include "ir/region.h"

namespace ingot::explaining {
namespace {

std::string solver_wait(const Attributes& call) {
  const auto above = [&](int64_t rows, const char* whose) -> std::string {
    if (call.sizes[1].bounds().high <= rows) return "";
    return text("cuSOLVER steers {} from the host if there are more than {} rows", whose, rows);
  };
  switch (call.routine) {
    case Routine::Gesvd: return "cuSOLVER steers an SVD from the host";
    case Routine::Heev: return above(32, "an eigensolver");
    case Routine::Ungqr: return above(64, "the forming of Q, but for a large batch,");
    default: return "";
  }
}

// `inside` are the steps of the region, at any depth.
std::string region_wait(const Region& region, const std::vector<const Item*>& inside) {
  if (!region.flag) return "";
  const std::string reads = text("the host reads the condition{}", region.is_branch ? "" : " before each trip");
  if (differs_by_trip(region)) return reads + ", because the steps depend on the loop's counter";
  for (const Item* item : inside) {
    const auto* nested = item->as<RegionStep>();
    if (nested != nullptr && differs_by_trip(*nested->region))
      return text("{}, because the trips of step {} differ", reads, item->number);
    if (item->has(Remark::Kind::Waits)) return text("{}, whenever step {} waits", reads, item->number);
  }
  return "";
}

std::vector<const Item*> steps_inside(const Item& region, const std::deque<Item>& items) {
  std::vector<const Item*> inside;
  for (const Item& item : items | std::views::drop(region.number)) {
    if (item.parent == nullptr || item.parent->number < region.number) break;
    inside.push_back(&item);
  }
  return inside;
}

}  // namespace

void find_waits(Account& account) {
  if (account.options.codegen.target != Target::Cuda) return;
  for (Item& item : account.items | std::views::reverse) {
    std::string wait;
    if (item.as<TransferStep>() != nullptr) wait = "until the copy is done, and all the work before it";
    if (const auto* call = item.as<CallStep>()) wait = solver_wait(call->call.attributes());
    if (const auto* nested = item.as<RegionStep>())
      wait = region_wait(*nested->region, steps_inside(item, account.items));
    if (!wait.empty()) item.remark(Remark::Kind::Waits, std::move(wait));
  }
}

}  // namespace ingot::explaining
