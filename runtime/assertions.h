// The assertions that entries have announced, by their tickets.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/failure.h"

namespace ingot::runtime {

// A copy of an ingot_check, whose module may be unloaded before its failure is reported.
class Assertion {
 public:
  explicit Assertion(const ingot_check& check);

  bool operator==(const ingot_check& check) const;
  // Valid while this is.
  ingot_check check() const;

 private:
  int64_t status_, line_, column_;
  std::string message_, file_;
};

struct Announcement {
  int64_t first_ticket;
  std::vector<Assertion> assertions;

  int64_t end_ticket() const { return first_ticket + std::ssize(assertions); }
};

// The same assertions get the same tickets until they are forgotten.
class Assertions {
 public:
  using Checks = std::span<const ingot_check* const>;

  // Null if they are not known.
  std::shared_ptr<Announcement> find(Checks checks) const;
  std::shared_ptr<Announcement> add(Checks checks);
  bool has_room_for(Checks checks) const;
  // Forgets the announcements that nothing else holds.
  void forget_unused();

  const Assertion& at(int64_t ticket) const;

 private:
  std::optional<int64_t> find_free_tickets(int64_t count) const;

  std::vector<std::shared_ptr<Announcement>> announcements_;  // in the order of their tickets
};

}  // namespace ingot::runtime
