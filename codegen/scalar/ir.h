// Scalar IR: structured code on machine numbers, with C's meaning for every operation. The CUDA, C and LLVM emitters
// print it and decide nothing.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <variant>

#include "ir/diagnostic.h"
#include "ir/literal.h"

namespace ingot::scalar {

struct Type {
  DType element = DType::I64;  // bool, an integer, f32 or f64
  int lanes = 1;               // more than one only for what a Load gives
  bool is_pointer = false;
  bool is_const = false;
  std::string_view c_name;  // of what a pointer points to, if that is no number

  static Type pointer(DType element, bool is_const = false) { return {element, 1, true, is_const}; }
  static Type opaque(std::string_view c_name) { return {DType::U8, 1, true, false, c_name}; }
  auto operator<=>(const Type&) const = default;
};

enum class Code : uint8_t {
  Constant,
  Parameter,
  Symbol,  // the address of a global or a function, or one of CUDA's built-in variables

  // Signed arithmetic must not overflow, a divisor must not be zero, and a shift must be by less than the width.
  Add,
  Subtract,
  Multiply,
  Divide,
  Remainder,
  Negate,
  And,
  Or,
  Xor,
  Not,
  ShiftLeft,
  ShiftRight,
  BitWidth,  // of an i64 that is not negative
  Minimum,
  Maximum,  // NaN wins
  Equal,
  NotEqual,
  Less,
  LessEqual,
  Select,
  Convert,  // between numbers, or between a pointer and an i64
  Bitcast,  // between a float and the unsigned integer of its width
  Math,     // a function of the math library or the prelude
  Extract,  // a lane of a Load

  Variable,   // (first value)
  Get,        // (variable)
  Set,        // (variable, value)
  Array,      // a pointer to `literal` elements
  Load,       // (pointer, index[, guard]); zero where the guard is false. Several lanes are aligned as one
  Store,      // (pointer, index, a value for each lane)
  AtomicMin,  // (pointer, value), unsigned

  If,           // (condition), with `body` and `otherwise`
  For,          // (begin, end, step), with `body`; its value is the counter
  Break,        // out of the innermost For
  Return,       // ([value])
  Call,         // (arguments) of a function of the module, or of a CUDA intrinsic with effects
  CallRuntime,  // (table, arguments) of the table's member `text`, which is `literal` bytes in; gives a status
  Barrier,
  Comment,
};

struct Flags {
  bool any_order = false;    // Add, Multiply: part of a reduction that may be reassociated. For: independent trips
  bool is_shared = false;    // Array: one for the whole block of threads
  bool is_pooled = false;    // Array: `offset` bytes into a block's pool. Unless shared, each thread has its part
  bool is_uniform = false;   // If, For: all threads of a block go the same way
  bool may_break = false;    // For
  bool is_stable = false;    // Load: nothing changes the memory before the last use of such loads
  bool is_volatile = false;  // Load: of what another block has written
  auto operator<=>(const Flags&) const = default;
};

struct Instruction;
using Block = std::vector<Instruction*>;

struct Instruction {
  Code code;
  Type type;
  std::vector<const Instruction*> operands;
  Literal literal;
  std::string text;
  Flags flags;
  int64_t offset = 0;
  Block body, otherwise;

  int id = 0;
  std::string name;  // an identifier to print it by, not yet unique
  Location location;

  // Whether it can be dropped if nothing uses it.
  bool is_pure() const { return code <= Code::Get || code == Code::Array || code == Code::Load; }
  int64_t integer() const { return static_cast<int64_t>(std::get<Integer>(literal)); }
};

struct Function {
  enum class Kind : uint8_t {
    CudaKernel,
    CpuKernel,  // in both kinds of kernel, pointers do not overlap and multiply-adds may be contracted
    Internal,
    Exported,
  };
  std::string name;
  Kind kind;
  std::string comment;
  std::optional<Type> result;
  int most_threads = 0;      // in a CudaKernel's block
  int resident_blocks = 0;   // that a multiprocessor must have the registers for, if any
  bool is_fallback = false;  // not worth the time that vectorising it would take
  std::vector<const Instruction*> parameters;
  Block body;
  std::deque<Instruction> instructions;  // by id
};

// Constant data. The fields of a record or list are 8 bytes each.
struct Global {
  struct Address {
    std::string symbol;  // empty for null
  };
  using Field = std::variant<int64_t, Address, std::string>;
  enum class Kind : uint8_t { Bytes, Words, Record, List, Table };

  std::string name;
  Kind kind;
  std::string c_type;  // of a Record, of a Table's numbers, or of what a List's members point to
  std::vector<Field> fields;
  std::string bytes;
  std::vector<double> numbers;  // of a Table, in device memory
  bool is_late = false;         // its numbers are put into the finished object file, as all Bytes are
};

struct Module {
  std::deque<Function> functions;  // each after those that it calls
  std::deque<Global> globals;
  std::map<std::string, int> symbols;  // and how often each was wished for

  // `wish` as a C identifier, with _2, _3 and so on if the module has that.
  std::string new_symbol(const std::string& wish);
  Function& add_function(const std::string& wish, Function::Kind kind);
  Global::Address add_global(Global global);
};

// Letters, digits and underscores stay; any other byte becomes _xHH. A name that does not start with a letter gets an x
// in front.
std::string identifier(std::string_view name);
// A local's name that is no keyword or macro in C, C++ or CUDA.
inline std::string user_name(std::string_view name) { return name.empty() ? "" : identifier(name) + "_"; }

void remove_dead_code(Function& function);

}  // namespace ingot::scalar
