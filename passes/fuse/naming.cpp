#include "passes/fuse/naming.h"

#include <algorithm>
#include <ranges>

#include "ir/print/words.h"

namespace ingot {
namespace {

using Kind = TileOp::Kind;

struct Word {
  std::string text;
  int weight;
};

std::optional<Word> word_for(const TileOp& op) {
  constexpr int of_reduction = 1000;
  constexpr int of_routine = 2000;
  if (op.kind == Kind::Map) return Word{std::string(to_string(op.op)), info(op.op).cost};
  if (op.kind == Kind::Routine) return Word{std::string(to_string(op.op)), of_routine};
  if (op.kind == Kind::Bind) return Word{std::string(to_string(op.node.op())), of_reduction};
  if (!op.reduces() && op.kind != Kind::Scan) return std::nullopt;
  if (op.node.op() == Op::SmallMatmul) return Word{"matmul", of_reduction};
  return Word{printing::reduction_name(op.node.op(), op.op, op.dtype), of_reduction};
}

}  // namespace

std::string summary_of(const TileProgram& program) {
  constexpr size_t most_words = 2;
  std::vector<Word> words;
  for (const TileOp& op : program.ops) {
    std::optional<Word> word = word_for(op);
    if (word && std::ranges::count(words, word->text, &Word::text) == 0) words.push_back(std::move(*word));
  }
  if (words.empty()) return program.has(Kind::Load) ? "copy" : "fill";
  while (words.size() > most_words)
    words.erase(std::ranges::min_element(words | std::views::reverse, {}, &Word::weight).base() - 1);
  return join(words, [](const Word& word) { return word.text; }, "_");
}

}  // namespace ingot
