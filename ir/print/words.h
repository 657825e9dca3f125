// The names and phrases that the formats share.
#pragma once

#include <map>
#include <set>

#include "ir/function.h"

namespace ingot::printing {

class Names {
 public:
  void reserve(const std::string& name) { taken_.insert(name); }
  // An identifier like `wanted` that nothing else has. Given nothing, t0, t1 and so on.
  std::string fresh(std::string wanted);

 private:
  std::set<std::string> taken_;
  std::map<std::string, int> next_number_;
};

// The variables that a size is made of, each once.
std::vector<std::string> variables_in(const Size& size);
std::vector<std::string> variables_in(const Shape& sizes);

// "a, b and c"
std::string listed(std::span<const std::string> items);
// "1 kernel", "2 kernels"
std::string counted(int64_t count, std::string_view noun);
// Of ascending numbers: "3-7,9".
std::string ranges(const std::set<int>& numbers);
// "line 3", "lines 3 to 7 and 9"
std::string numbered(std::string_view noun, const std::set<int>& numbers);
// "512 B", "4.19 MB"
std::string spell_bytes(double bytes);

// As NumPy has it: "sum", "argmax", "cumprod". `op` is Reduce, ArgReduce or Scan.
std::string reduction_name(Op op, Op combiner, DType dtype);

// A node's op and attributes, without its operands: "exp", "sum{axes 0, 2}", "0.5".
std::string describe(Value node, const Function& function);

// "f32[n] device", or the type alone while the place is open.
std::string type_and_place(const Type& type, Place place);
// "for _trip0 < n while goes_on"
std::string describe(const Region& region);
std::string indented(const std::string& lines, std::string_view margin);

// "out0", or the name of the parameter that it updates.
std::string output_name(const Function& function, size_t output);

}  // namespace ingot::printing
