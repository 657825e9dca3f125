// What a name can hold while a graph file is elaborated.
#pragma once

#include <map>
#include <variant>

#include "compiler/frontend/tensor.h"
#include "ir/function.h"

namespace ingot::syntax {
struct Function;
}

namespace ingot::frontend {

class Interpreter;
struct Object;
using Objects = std::vector<Object>;
using Names = std::map<std::string, Object, std::less<>>;

struct None {};
struct Ellipsis {};

// A Python number: a weak value. It may be a constant, a size, or known only at the call.
struct Number {
  Value value;
  bool from_numpy = false;  // then dividing by zero gives an infinity or NaN, not an error
};

struct Sequence {
  std::shared_ptr<Objects> items;
  bool is_list = false;
  std::shared_ptr<const std::vector<std::string>> fields;  // of a named tuple
};

struct Slice {
  std::shared_ptr<const Objects> bounds;  // start, stop and step
};

struct Range {
  Size start, stop, step;
  Size length() const;
  bool operator==(const Range&) const = default;
};

// What zip, enumerate and reversed make of ranges and tensors, whose length may be known only at the call.
struct Items {
  Size length;
  std::shared_ptr<const std::function<Object(const Size&)>> at;
};

// What a name holds that a loop or a branch left without one type. Reading it is the error.
struct Lost {
  std::shared_ptr<const Error> why;
  bool is_none_at_first = false;  // and something else in a loop's later trips
};

inline Lost lose(Error why) { return {std::make_shared<const Error>(std::move(why))}; }

// f32 or np.float32; Python's own int, float and complex are weak.
struct TypeName {
  DType dtype;
  bool is_weak = false;
};

// host, inout, donated and tuple, which take a subscript in a signature, are builtins of those names.
struct Arguments;
struct Builtin {
  std::string name;
  std::function<Object(Interpreter&, const Arguments&)> call;
};

struct Scope {
  Names names;
  Scope* parent = nullptr;
  const syntax::Function* function = nullptr;  // whose call this is, if any
  bool is_captured = false;
};

struct Closure {
  const syntax::Function* function;
  Scope* scope;
  std::shared_ptr<const std::map<std::string, Object>> defaults;
};

// A module, or a record such as np.finfo gives.
struct Namespace {
  std::string name;
  Scope* scope;
};

// A string is a Message, since an f-string may hold sizes.
struct Object : std::variant<None, Ellipsis, Number, Tensor, Message, Sequence, Slice, Range, TypeName, Builtin,
                             Closure, Namespace, Items, Lost> {
  using variant::variant;

  template <class T>
  const T* get() const {
    return std::get_if<T>(this);
  }
  template <class T>
  bool is() const {
    return get<T>() != nullptr;
  }
  bool is_numeric() const { return is<Number>() || is<Tensor>(); }
};

struct Arguments {
  Objects positional;
  std::vector<std::pair<std::string, Object>> keywords;

  // Matches them to parameters with these names, of which the first `required` must be given. The rest default to None.
  Objects bind(std::string_view function, std::initializer_list<std::string_view> names, size_t required) const;
};

// Limits a walk over nested sequences, which may hold themselves or share their parts.
class Walk {
 public:
  void visit(size_t depth);

 private:
  int64_t visited_ = 0;
};

// The object, and all that it holds through any nesting of sequences.
void visit_nested(const Object& object, const std::function<void(const Object&)>& visit);

Object make_tuple(Objects items);
Object make_list(Objects items);
Items make_items(Size length, std::function<Object(const Size&)> at);
// A Number or a Tensor, as NumPy would give for this computed value.
Object make_result(Value value);

// Python's `is`.
bool is_same_object(const Object& a, const Object& b);

// For messages: "a tuple", "f32[n, 3]".
std::string describe(const Object& object);
std::string to_text(const Object& object);

}  // namespace ingot::frontend
