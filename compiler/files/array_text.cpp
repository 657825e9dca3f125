#include "compiler/files/array_text.h"

#include <algorithm>

#include "compiler/files/float_text.h"

namespace ingot {
namespace {

using Words = std::vector<std::string>;

constexpr int64_t summary_threshold = 1000;
constexpr int64_t edge_items = 3;
constexpr size_t line_width = 75;
constexpr int64_t gap = -1;

// The positions shown along an axis, with `gap` where some are left out.
std::vector<int64_t> shown_positions(const Array& array, size_t axis) {
  const int64_t extent = array.shape[axis];
  const bool summarised = array.count() > summary_threshold && extent > 2 * edge_items;
  std::vector<int64_t> positions;
  for (int64_t i = 0; i < extent; ++i) {
    if (summarised && i == edge_items) {
      positions.push_back(gap);
      i = extent - edge_items;
    }
    positions.push_back(i);
  }
  return positions;
}

void collect_shown(const Array& array, size_t axis, int64_t flat_index, std::vector<Literal>& shown) {
  if (axis == array.shape.size()) return shown.push_back(array.get(flat_index));
  for (const int64_t i : shown_positions(array, axis))
    if (i != gap) collect_shown(array, axis + 1, flat_index * array.shape[axis] + i, shown);
}

Words exact_words(const std::vector<Literal>& values, DType dtype) {
  Words words;
  size_t width = dtype == DType::Bool ? std::string_view("False").size() : 0;
  for (const Literal& value : values) width = std::max(width, words.emplace_back(spell(value, dtype)).size());
  for (std::string& word : words) word.insert(0, width - word.size(), ' ');
  return words;
}

Words inexact_words(const std::vector<Literal>& values, DType dtype) {
  std::vector<double> reals, imaginaries;
  for (const Literal& value : values) {
    reals.push_back(to_complex(value).real());
    imaginaries.push_back(to_complex(value).imag());
  }
  Words words = format_aligned_floats(reals, real_dtype(dtype), /*always_signed=*/false);
  if (!is_complex(dtype)) return words;
  Words tails = format_aligned_floats(imaginaries, real_dtype(dtype), /*always_signed=*/true);
  for (size_t i = 0; i < words.size(); ++i) words[i] += tails[i].insert(tails[i].find_last_not_of(' ') + 1, "j");
  return words;
}

// Sets the words of the shown elements in nested brackets.
class Layout {
 public:
  Layout(const Array& array, const Words& words) : array_(array), next_word_(words.begin()) {}

  std::string run() && {
    block(0);
    return std::move(text_);
  }

 private:
  void block(size_t axis) {
    const size_t inner_axes = array_.shape.size() - axis - 1;
    text_ += '[';
    for (const int64_t i : shown_positions(array_, axis)) {
      if (inner_axes == 0) {
        word(i == gap ? "..." : *next_word_++, i == 0);
        continue;
      }
      if (i != 0) break_line(inner_axes, axis + 1);
      if (i == gap) {
        text_ += "...";
      } else {
        block(axis + 1);
      }
    }
    text_ += ']';
  }

  // Every line leaves room for all the closing brackets.
  void word(const std::string& spelt, bool first) {
    const size_t rank = array_.shape.size();
    if (!first) text_ += ' ';
    if (!first && text_.size() - line_start_ + spelt.size() + rank > line_width) break_line(1, rank);
    text_ += spelt;
  }

  void break_line(size_t newlines, size_t indent) {
    text_.erase(text_.find_last_not_of(' ') + 1).append(newlines, '\n');
    line_start_ = text_.size();
    text_.append(indent, ' ');
  }

  const Array& array_;
  Words::const_iterator next_word_;
  std::string text_;
  size_t line_start_ = 0;
};

}  // namespace

std::string format_array(const Array& array) {
  if (array.count() == 0) return "[]";
  const DType dtype = array.dtype == DType::BF16 ? DType::F32 : array.dtype;
  if (array.shape.empty())
    return is_inexact(dtype) ? format_inexact_scalar(to_complex(array.get(0)), dtype) : spell(array.get(0), dtype);
  std::vector<Literal> shown;
  collect_shown(array, 0, 0, shown);
  const Words words = is_inexact(dtype) ? inexact_words(shown, dtype) : exact_words(shown, dtype);
  return Layout(array, words).run();
}

}  // namespace ingot
