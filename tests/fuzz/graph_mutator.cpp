// Few changes of bytes get past the parser, so most mutations move whole words and lines.
#include <algorithm>
#include <array>
#include <cctype>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t capacity);  // NOLINT(*-identifier-naming)

namespace {

// A "$" stands for the word that is replaced.
constexpr auto values = std::to_array<std::string_view>({"0",           "1",
                                                         "-1",          "17",
                                                         "2**31",       "2**62",
                                                         "(2**63-1)",   "-2**63",
                                                         "2**126",      "0.5",
                                                         "1e308",       "1j",
                                                         "np.nan",      "True",
                                                         "None",        "...",
                                                         "()",          "[]",
                                                         "'a'",         "f16",
                                                         "c64",         "u64",
                                                         "bool",        "np",
                                                         "($,)",        "[$, $]",
                                                         "$[0]",        "$[::-1]",
                                                         "$[None]",     "$[1:]",
                                                         "$.T",         "$.shape",
                                                         "$.sum()",     "$.copy()",
                                                         "(-$)",        "($ > 0)",
                                                         "($ * $)",     "($ // 2)",
                                                         "int($)",      "len($)",
                                                         "range($)",    "f'{$}'",
                                                         "host($)",     "grad($)",
                                                         "*$",          "($ if $ else 0)",
                                                         "(lambda: $)", "np.zeros($)"});
constexpr auto headers = std::to_array<std::string_view>(
    {"if $:", "if $.sum() > 0:", "while $:", "for _ in $:", "for i in range($):", "for i in range(20):"});
constexpr auto statements = std::to_array<std::string_view>(
    {"break", "continue", "return $", "assert $", "$ += 1", "$ = None", "$[0] = 1", "$ = $.copy()", "$.append($)"});

class Mutator {
 public:
  Mutator(std::string text, unsigned seed) : text_(std::move(text)), random_(seed) {}

  // Empty where bytes should be changed instead.
  std::string run() && {
    const std::vector<Span> words = runs([](char c) { return std::isalnum(static_cast<uint8_t>(c)) != 0 || c == '_'; });
    if (words.empty()) return {};
    const std::vector<Span> lines = runs([](char c) { return c != '\n'; });
    const Span word = any(words);
    const Span line = any(lines);
    const std::string whole = at(line);
    const std::string indent = whole.substr(0, whole.find_first_not_of(' '));
    switch (random_() % 10) {
      case 0:
      case 1: return replaced(word, at(any(words)));
      case 2:
      case 3:
      case 4: return replaced(word, filled(any(values), word));
      case 5: return replaced(line, indent + filled(any(headers), word) + "\n    " + whole);
      case 6: return replaced(line, indent + filled(any(statements), word) + "\n" + whole);
      case 7: return replaced(line, at(any(lines)) + "\n" + whole);
      case 8: return replaced(line, "");
      default: return {};
    }
  }

 private:
  struct Span {
    size_t start, length;
  };

  std::vector<Span> runs(bool (*belongs)(char)) const {
    std::vector<Span> found;
    for (size_t i = 0; i < text_.size(); ++i) {
      if (!belongs(text_[i])) continue;
      if (i == 0 || !belongs(text_[i - 1])) found.push_back({i, 0});
      ++found.back().length;
    }
    return found;
  }

  template <class Choices>
  Choices::value_type any(const Choices& choices) {
    return choices[random_() % choices.size()];
  }

  std::string at(Span span) const { return text_.substr(span.start, span.length); }
  std::string replaced(Span span, const std::string& other) { return text_.replace(span.start, span.length, other); }

  std::string filled(std::string_view pattern, Span word) const {
    std::string result;
    for (const char c : pattern) result += c == '$' ? at(word) : std::string{c};
    return result;
  }

  std::string text_;
  std::minstd_rand random_;
};

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t capacity, unsigned seed) {
  const std::string mutated = Mutator(std::string(data, data + size), seed).run();
  if (mutated.empty() || mutated.size() > capacity) return LLVMFuzzerMutate(data, size, capacity);
  std::ranges::copy(mutated, data);
  return mutated.size();
}
