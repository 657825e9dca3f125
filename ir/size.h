// The algebra of shapes, index expressions and buffer offsets: integer polynomials in canonical form.
#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace ingot {

// The extreme values stand for "no bound".
struct Interval {
  int64_t low = std::numeric_limits<int64_t>::min();
  int64_t high = std::numeric_limits<int64_t>::max();
};

struct Atom;
using AtomPtr = std::shared_ptr<const Atom>;

struct Term {
  int64_t coefficient = 0;
  std::vector<AtomPtr> factors;  // sorted
};

// Arithmetic is Python's, and throws an Error where a coefficient leaves 64 bits. Dividing by zero gives an
// unspecified value, so whoever divides must see to it that this is checked or cannot matter.
class Size {
 public:
  Size(int64_t constant = 0);  // NOLINT(google-explicit-constructor): integers are sizes
  explicit Size(AtomPtr atom);
  explicit Size(std::vector<Term> terms);

  static Size variable(std::string name, Interval bounds = {.low = 0});
  // Runs over [0, extent).
  static Size index(std::string name, Size extent);

  // Sorted, with the highest degree first. Zero has none.
  std::span<const Term> terms() const;
  std::optional<int64_t> constant() const;
  // The atom, if that is all there is to this size.
  const Atom* atom() const;
  bool is_variable() const;
  bool is_index() const;
  // Whether it depends on an index.
  bool varies() const;
  Interval bounds() const;
  size_t hash() const;

  // These compare forms, not values.
  bool operator==(const Size& other) const { return (*this <=> other) == 0; }
  std::strong_ordering operator<=>(const Size& other) const;

 private:
  struct Polynomial;
  std::shared_ptr<const Polynomial> polynomial_;
};

// What polynomials are made of.
struct Atom {
  enum class Kind : uint8_t { Variable, Index, Quotient, Remainder, Min, Max };
  Kind kind;
  std::string name;            // of a Variable or an Index
  std::vector<Size> operands;  // an Index has its extent here
  Interval bounds;
  bool varies = false;
  size_t hash = 0;
};

using Shape = std::vector<Size>;
using Index = std::vector<Size>;

Size operator+(const Size& a, const Size& b);
Size operator-(const Size& a, const Size& b);
Size operator-(const Size& a);
Size operator*(const Size& a, const Size& b);
Size floor_divide(const Size& a, const Size& b);
Size remainder(const Size& a, const Size& b);
Size min(const Size& a, const Size& b);
Size max(const Size& a, const Size& b);
inline Size ceil_divide(const Size& a, const Size& b) { return floor_divide(a + b - 1, b); }
// 1 or 0.
inline Size is_negative(const Size& a) { return min(max(-a, 0), 1); }
inline Size is_at_most(const Size& a, const Size& most) { return is_negative(a - most - 1); }
Size product(std::span<const Size> factors);

// False means "not proved".
bool provably_nonnegative(const Size& a);
bool provably_equal(const Size& a, const Size& b);
inline bool provably_within(const Size& position, const Size& extent) {
  return provably_nonnegative(position) && provably_nonnegative(extent - 1 - position);
}

// Replaces each variable or index for which `replacement` has a value.
Size substitute(const Size& a, const std::function<std::optional<Size>(const Atom&)>& replacement);
Size substitute(const Size& a, std::span<const Size> variables, std::span<const Size> values);
bool depends_on(const Size& a, const Size& variable);
// How much `a` grows with each step of `index`, if that depends on no index.
std::optional<Size> stride_along(const Size& a, const Size& index);
// Joins what a reshape took apart: i // m * m + i % m is i.
Size recombine(const Size& a);
int64_t constant_term(const Size& a);
// How many of its factors are not constant, in the term that has most.
int degree(const Size& a);

// With one value for every variable, of which a difference such as n - m keeps half. In floating point, so nothing
// overflows.
double approximate(const Size& size, double variable);

// Python source.
std::string to_string(const Size& a);

inline size_t combine_hashes(size_t seed, size_t more) { return (seed ^ more) * 0x9E3779B97F4A7C15ULL + (seed >> 29); }

}  // namespace ingot
