// Matches Python's arguments, with their keywords and tuples, to an entry's flat list.
#pragma once

#include <vector>

#include "python/native/interpreter.h"

namespace ingot::python {

class Signature {
 public:
  explicit Signature(const ingot_entry& entry);

  const ingot_entry& entry() const { return entry_; }

  // An object for each parameter and result. It is null for a default, and for a result that is to be allocated.
  // `out` is null where the keyword may give it.
  std::vector<nb::object> flatten(const nb::args& positional, const nb::kwargs& keywords, nb::handle out) const;
  // The result, from such a list.
  nb::object nest(const std::vector<nb::object>& flat) const { return nest(result_, flat); }

  ingot_value scalar(int64_t index, nb::handle given) const;

  // Of (name, is keyword-only, default or None).
  nb::list describe_parameters() const;

  [[noreturn]] void refuse(const auto&... complaint) const {
    raise(INGOT_INVALID_ARGUMENT, concat(entry_.name, ": ", complaint...));
  }

 private:
  struct Node {
    enum { Nothing, Leaf, Tuple } kind = Nothing;
    std::string name;
    int64_t index = 0;  // of its first argument
    std::vector<Node> members;
  };

  static Node parse(const char*& nesting, int64_t& index);
  static void name_members(Node& node, std::string name);
  static nb::object nest(const Node& node, const std::vector<nb::object>& flat);
  bool has_flag(const Node& parameter, int64_t flag) const;
  void spread(const Node& node, nb::handle given, std::vector<nb::object>& flat) const;

  const ingot_entry& entry_;
  std::vector<Node> parameters_;
  size_t positional_count_ = 0;
  Node result_;
};

}  // namespace ingot::python
