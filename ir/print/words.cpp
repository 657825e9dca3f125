#include "ir/print/words.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "ir/region.h"

namespace ingot::printing {
namespace {

// The first and the last of each run of consecutive numbers.
std::vector<std::pair<int, int>> runs_of(const std::set<int>& numbers) {
  std::vector<std::pair<int, int>> runs;
  for (const int number : numbers) {
    if (runs.empty() || runs.back().second + 1 != number) runs.emplace_back(number, number);
    runs.back().second = number;
  }
  return runs;
}

}  // namespace

std::string Names::fresh(std::string wanted) {
  for (char& byte : wanted)
    if (const auto code = static_cast<unsigned char>(byte); code < 0x80 && std::isalnum(code) == 0) byte = '_';
  if (!wanted.empty() && taken_.insert(wanted).second) return wanted;
  for (int& number = next_number_[wanted];; ++number) {
    std::string name = wanted.empty() ? text("t{}", number) : text("{}_{}", wanted, number + 1);
    if (taken_.insert(name).second) return name;
  }
}

std::vector<std::string> variables_in(const Size& size) { return variables_in(Shape{size}); }

std::vector<std::string> variables_in(const Shape& sizes) {
  std::vector<std::string> names;
  for (const Size& size : sizes) {
    substitute(size, [&](const Atom& atom) {
      if (std::ranges::count(names, atom.name) == 0) names.push_back(atom.name);
      return std::nullopt;
    });
  }
  return names;
}

std::string listed(std::span<const std::string> items) {
  return items.size() < 2 ? join(items) : text("{} and {}", join(items.first(items.size() - 1)), items.back());
}

std::string counted(int64_t count, std::string_view noun) {
  return text("{} {}{}", count, noun, count == 1 ? "" : noun.ends_with("ch") ? "es" : "s");
}

std::string ranges(const std::set<int>& numbers) {
  const auto spell_run = [](const std::pair<int, int>& run) {
    return run.first == run.second ? text("{}", run.first) : text("{}-{}", run.first, run.second);
  };
  return join(runs_of(numbers), spell_run, ",");
}

std::string numbered(std::string_view noun, const std::set<int>& numbers) {
  std::vector<std::string> items;
  for (const auto& [first, last] : runs_of(numbers)) {
    items.push_back(last > first + 1 ? text("{} to {}", first, last) : text("{}", first));
    if (last == first + 1) items.push_back(text("{}", last));
  }
  return text("{}{} {}", noun, numbers.size() == 1 ? "" : "s", listed(items));
}

std::string spell_bytes(double bytes) {
  constexpr std::array units{"B", "kB", "MB", "GB", "TB", "PB", "EB"};
  size_t unit = 0;
  for (; bytes >= 999.5 && unit + 1 < units.size(); ++unit) bytes /= 1000;
  return text("{:.3g} {}", bytes, units[unit]);
}

std::string reduction_name(Op op, Op combiner, DType dtype) {
  const bool is_maximum = combiner == Op::Maximum;
  std::string name = is_maximum ? "max" : "min";
  if (op == Op::ArgReduce) return "arg" + name;
  if (dtype == DType::Bool) name = is_maximum ? "any" : "all";
  if (combiner == Op::Add) name = "sum";
  if (combiner == Op::Multiply) name = "prod";
  return op == Op::Scan ? "cum" + name : name;
}

std::string describe(Value node, const Function& function) {
  const Attributes& attributes = node.attributes();
  switch (node.op()) {
    case Op::Parameter: return function.parameters[attributes.parameter].name;
    case Op::Constant: return spell(attributes.literal, node.type().evaluated_dtype());
    case Op::SizeValue: return to_string(attributes.size);
    case Op::Region: return text("{}{{{}}}", region_of(node).body.function.name, describe(region_of(node)));
    case Op::Part: return text("part{{{}}}", attributes.parameter);
    case Op::Search: return text("{}{{{}}}", node.op(), attributes.combiner);
    case Op::Gather:
    case Op::Scatter:
    case Op::Fft:
    case Op::Ifft:
    case Op::Rfft:
    case Op::Irfft:
    case Op::Transpose: return text("{}{{{}}}", node.op(), join(attributes.axes));
    case Op::Slice:
    case Op::Update: return text("{}{{from {}; by {}}}", node.op(), join(attributes.starts), join(attributes.steps));
    case Op::Shear:
      return text("{}{{axis {}; from {}; by {}}}", node.op(), attributes.axes[0], attributes.starts[0],
                  attributes.steps[0]);
    case Op::Roll: return text("{}{{axis {}; by {}}}", node.op(), attributes.axes[0], -attributes.starts[0]);
    case Op::Extend:
      return text("{}{{axis {}; {}; from {}}}", node.op(), attributes.axes[0], attributes.extension,
                  attributes.starts[0]);
    case Op::Reduce:
    case Op::ArgReduce:
    case Op::Scan:
      return text("{}{{axis {}}}", reduction_name(node.op(), attributes.combiner, node.dtype()), join(attributes.axes));
    case Op::Transfer: return node.place() == Place::Host ? "download" : "upload";
    default: return text("{}", node.op());
  }
}

std::string describe(const Region& region) {
  const std::string flag = region.flag ? region.body.function.parameters[*region.flag].name : "";
  if (region.is_branch) return "if " + (region.flag ? flag : to_string(*region.trips));
  if (!region.trips) return "while " + flag;
  const std::string trips = region.counter == 0 ? text("{} times", *region.trips)
                                                : text("for {} < {}{}", region.counter, *region.trips,
                                                       region.counts_down ? ", downwards" : "");
  return region.flag ? trips + " while " + flag : trips;
}

std::string indented(const std::string& lines, std::string_view margin) {
  std::string moved;
  for (const char letter : lines) {
    if (letter != '\n' && (moved.empty() || moved.back() == '\n')) moved += margin;
    moved += letter;
  }
  return moved;
}

std::string type_and_place(const Type& type, Place place) {
  return place == Place::Open ? to_string(type) : text("{} {}", type, place);
}

std::string output_name(const Function& function, size_t output) {
  const std::optional<int> parameter = function.outputs[output].parameter;
  return parameter ? function.parameters[*parameter].name : text("out{}", output);
}

}  // namespace ingot::printing
