#include "runtime/assertions.h"

#include <algorithm>

namespace ingot::runtime {
namespace {

constexpr size_t max_announcements = 1024;
constexpr int64_t ticket_count = (int64_t{1} << (64 - INGOT_TICKET_SHIFT)) - 1;  // all ones is no failure

const char* file_of(const ingot_check& check) { return check.file ? check.file : ""; }

}  // namespace

Assertion::Assertion(const ingot_check& check)
    : status_(check.status), line_(check.line), column_(check.column), message_(check.message), file_(file_of(check)) {}

bool Assertion::operator==(const ingot_check& check) const {
  return line_ == check.line && column_ == check.column && status_ == check.status && message_ == check.message &&
         file_ == file_of(check);
}

ingot_check Assertion::check() const {
  return {sizeof(ingot_check), status_, message_.c_str(), file_.empty() ? nullptr : file_.c_str(), line_, column_};
}

std::shared_ptr<Announcement> Assertions::find(Checks checks) const {
  const auto is_copy = [](const Assertion& known, const ingot_check* check) { return known == *check; };
  for (const auto& announcement : announcements_)
    if (std::ranges::equal(announcement->assertions, checks, is_copy)) return announcement;
  return nullptr;
}

std::shared_ptr<Announcement> Assertions::add(Checks checks) {
  const std::optional<int64_t> first = find_free_tickets(std::ssize(checks));
  if (!first) throw Failure(INGOT_OUT_OF_MEMORY, "a context can watch at most ", ticket_count, " assertions");
  const auto added = std::make_shared<Announcement>(*first);
  for (const ingot_check* check : checks) added->assertions.emplace_back(*check);
  announcements_.insert(std::ranges::upper_bound(announcements_, *first, {}, &Announcement::end_ticket), added);
  return added;
}

bool Assertions::has_room_for(Checks checks) const {
  return announcements_.size() < max_announcements && find_free_tickets(std::ssize(checks));
}

void Assertions::forget_unused() {
  std::erase_if(announcements_, [](const auto& announcement) { return announcement.use_count() == 1; });
}

const Assertion& Assertions::at(int64_t ticket) const {
  const auto found = std::ranges::upper_bound(announcements_, ticket, {}, &Announcement::end_ticket);
  if (found == announcements_.end() || ticket < (*found)->first_ticket)
    throw Failure(INGOT_INTERNAL_ERROR, "a kernel failed with the ticket ", ticket, ", which no assertion has");
  return (*found)->assertions[ticket - (*found)->first_ticket];
}

std::optional<int64_t> Assertions::find_free_tickets(int64_t count) const {
  int64_t first = 0;
  for (const auto& announcement : announcements_) {
    if (first + count <= announcement->first_ticket) break;
    first = announcement->end_ticket();
  }
  return first + count <= ticket_count ? std::optional(first) : std::nullopt;
}

}  // namespace ingot::runtime
