// What caches are searched by.
#pragma once

#include <ingot/module.h>

#include <bit>
#include <span>
#include <vector>

namespace ingot::runtime {

// Words and their hash. It keeps its storage when cleared.
class Key {
 public:
  void clear() {
    hash_ = seed;
    words_.clear();
  }

  void add(std::integral auto... words) { (add_word(static_cast<int64_t>(words)), ...); }
  void add(std::span<const int64_t> words) {
    for (int64_t word : words) add_word(word);
  }

  uint64_t hash() const { return hash_; }
  std::span<const int64_t> words() const { return words_; }
  bool operator==(const Key&) const = default;

 private:
  void add_word(int64_t word) {
    hash_ = (std::rotl(hash_, 23) + word) * 0x9e3779b97f4a7c15;
    words_.push_back(word);
  }

  static constexpr uint64_t seed = 1;  // so that no words do not hash to zero

  uint64_t hash_ = seed;
  std::vector<int64_t> words_;
};

// Makes `key` all that the runtime looks at in a call that has not been checked yet. False if that cannot be read.
bool describe_call(Key& key, const ingot_entry& entry, std::span<const ingot_value> values);

}  // namespace ingot::runtime
