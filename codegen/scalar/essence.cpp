#include "codegen/scalar/essence.h"

namespace ingot::scalar {
namespace {

class Encoder {
 public:
  Encoder(const Function& function, bool with_lines) : numbers_(function.instructions.size()), with_lines_(with_lines) {
    add(function.most_threads, function.resident_blocks, function.parameters.size());
    for (const Instruction* parameter : function.parameters) add(*parameter);
    add(function.body);
  }

  std::string bytes;

 private:
  template <class... Parts>
    requires(sizeof...(Parts) > 1)
  void add(const Parts&... parts) {
    (add(parts), ...);
  }

  template <class T>
    requires std::has_unique_object_representations_v<T> || std::is_floating_point_v<T>
  void add(const T& plain) {
    bytes.append(reinterpret_cast<const char*>(&plain), sizeof(T));
  }

  void add(const std::complex<double>& number) { add(number.real(), number.imag()); }
  void add(const std::string& words) { bytes.append(words.c_str(), words.size() + 1); }

  void add(const Block& block) {
    for (const Instruction* instruction : block)
      if (instruction->code != Code::Comment) add(*instruction);
    add(Code::Comment);
  }

  void add(const Instruction& instruction) {
    numbers_[instruction.id] = ++count_;
    const auto& [element, lanes, is_pointer, is_const, c_name] = instruction.type;
    add(instruction.code, element, lanes, is_pointer, is_const, std::string(c_name));
    add(instruction.text, instruction.flags, instruction.offset, instruction.operands.size());
    std::visit([&](const auto& number) { add(instruction.literal.index(), number); }, instruction.literal);
    if (with_lines_) add(instruction.location.source.get(), instruction.location.line);
    for (const Instruction* operand : instruction.operands) {
      // Constants and symbols are in no block, and stand where they are first used.
      add(numbers_[operand->id]);
      if (numbers_[operand->id] == 0) add(*operand);
    }
    add(instruction.body, instruction.otherwise);
  }

  std::vector<int> numbers_;  // by id, in the order of appearance
  int count_ = 0;
  bool with_lines_;
};

}  // namespace

std::string essence_of(const Function& function, bool with_lines) { return Encoder(function, with_lines).bytes; }

}  // namespace ingot::scalar
