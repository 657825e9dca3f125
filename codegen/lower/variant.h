// One compiled form of a kernel, and all that the host program must know to choose it and to call it.
#pragma once

#include <map>
#include <variant>

#include "codegen/lower/number.h"

namespace ingot::codegen {

struct Argument {
  enum class Kind : uint8_t {
    Buffer,  // its address
    Size,
    WideSize,    // in 64 bits, whatever the type of the kernel's indices
    Reciprocal,  // a size of 32 bits without a sign
    Immediate,   // one part of `value`
    Scratch,     // the address of the step's scratch memory, plus `size` bytes
    Counters,    // the runtime's
    Failures,    // the runtime's record of them
    Task,        // which of a CPU kernel's tasks this is: the runtime passes it, not the host program
  };
  Kind kind;
  int number = 0;  // of the buffer or the part
  Size size;
  Value value;

  auto key() const { return std::tuple(kind, number, size, value ? value.id() : -1); }
};

// The least power of two that is at least `at_least`, as two variables that the host program gives their values.
struct PowerOfTwo {
  Size value = 1, exponent = 0;
  Size at_least = 1;
};

// A variable that the host program gives a value, so that arithmetic on it stays short.
struct Abbreviation {
  Size variable, value;
};
using Definition = std::variant<PowerOfTwo, Abbreviation>;

// What must hold at a call for a variant to be chosen.
struct Requirements {
  std::set<Size> nonnegative, zero;
  std::set<int> aligned_buffers;  // to 16 bytes

  bool follows_from(const Requirements& others) const;
  bool is_impossible() const;
  void at_most(const Size& size, const Size& limit);
  void equal(const Size& a, const Size& b);
  void strided(const Buffer& buffer, const std::vector<Size>& strides);
  void dense(const Buffer& buffer);
  void aligned(int number, const Buffer& buffer);
};

struct Variant {
  const scalar::Function* function = nullptr;
  int64_t number = 0;               // among the kernels of a CUDA module
  std::vector<Argument> arguments;  // one for each of its parameters
  Requirements requirements;
  std::vector<Definition> definitions;  // each may use those before it
  Size blocks;                          // on the CPU, tasks
  Size threads;
  Size waiting_blocks = 0;       // so many wait for each other, and are slow unless each has a multiprocessor
  int64_t shared_bytes = 0;      // beyond the kernel's static arrays
  int64_t all_shared_bytes = 0;  // with them
  bool starts_early = false;     // while the kernel before it still runs
  Size scratch_bytes;
  Size rounds = 1;  // it is run this often, with `round_variable()` counting from 0
  // In place of a function of its own, it may have these, which run one after the other. All must suit the call.
  std::vector<Variant> legs;
  Size takes_legs = 0;  // 1, unless the sizes alone rule them out

  static Size round_variable() { return Size::variable("launch.round", {0, 1 << 20}); }
  static Size first_ticket() { return Size::variable("launch.first_ticket", {0, 1 << 20}); }
  PowerOfTwo power_of_two(const std::string& name, const Size& at_least);
  Size abbreviated(const std::string& name, const Size& size);
  // Takes the finished function, less the parameters that it turned out not to need.
  void adopt(scalar::Function& kernel);
};

// A quotient and its remainder.
struct Digits {
  Expr slow, fast;
};

// Adds parameters to a kernel as its code asks for them.
class KernelParameters {
 public:
  KernelParameters(Builder& builder, Variant& variant, std::span<const Buffer> buffers, const TileProgram& program,
                   DType index_dtype)
      : builder_(builder), variant_(variant), buffers_(buffers), program_(program), index_dtype_(index_dtype) {}

  Builder& builder() const { return builder_; }
  DType index_dtype() const { return index_dtype_; }
  std::span<const Buffer> buffers() const { return buffers_; }
  const Buffer& describe(int buffer) const { return buffers_[buffer]; }

  // For another program that the same kernel runs.
  KernelParameters for_program(const TileProgram& other) const {
    return {builder_, variant_, buffers_, other, index_dtype_};
  }

  // A buffer of one number, which the kernel has at hand and must not load.
  void hold(int buffer, const Number& value) { held_.emplace(buffer, value); }
  const Number* held(int buffer) const;

  Expr buffer(int number);
  Expr size(const Size& size, const std::string& name = {});
  Expr wide_size(const Size& size);
  // Of an index that is not negative. An empty extent counts as 1.
  Expr quotient(Expr index, const Size& extent);
  Digits digits(Expr index, const Size& extent, const std::string& name = {});
  Number immediate(Value value);
  // A new array in the step's scratch memory.
  Expr scratch(DType element, const Size& count);
  // Which of so many parts of the grid the block with this number takes.
  Expr in_direction(Expr number, const Size& count);
  Expr counters();
  Expr task();
  // Records that an assertion's buffer is false at this offset.
  void report_failure(int buffer, Expr offset);

 private:
  Expr parameter(const Argument& argument, const std::string& name, const scalar::Type& type);

  Builder& builder_;
  Variant& variant_;
  std::span<const Buffer> buffers_;
  const TileProgram& program_;
  DType index_dtype_;
  std::map<decltype(Argument().key()), Expr> parameters_;
  std::map<int, Number> held_;
};

}  // namespace ingot::codegen
