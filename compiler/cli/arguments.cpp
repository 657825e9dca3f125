#include "compiler/cli/arguments.h"

#include <algorithm>
#include <utility>

#include "compiler/cli/conversion.h"
#include "compiler/cli/number.h"
#include "compiler/cli/random_array.h"
#include "compiler/files/npy.h"
#include "compiler/files/npz.h"
#include "compiler/suggest.h"

namespace ingot::cli {
namespace {

class Gatherer {
 public:
  Gatherer(const Function& entry, const Invocation& invocation) : entry_(entry), invocation_(invocation) {
    for (const Parameter& parameter : entry.parameters) slots_.push_back({parameter});
    for (const Parameter& parameter : entry.parameters)
      for (const Size& extent : parameter.type.shape)
        if (extent.is_variable() && find(extent.atom()->name) == nullptr)
          slots_.push_back(
              {{extent.atom()->name, parameter.location, {DType::I64, {}, Origin::Weak}, Place::Immediate}});
  }

  std::map<std::string, int64_t> sizes() {
    take_what_is_given();
    std::map<std::string, int64_t> known;
    for (const auto& [parameter, value] : slots_)
      if (value && parameter.is_size()) known[parameter.name] = size_in(*value);
    for (const Parameter& parameter : entry_.parameters)
      for (const Size& extent : parameter.type.shape)
        if (extent.is_variable() && find(extent.atom()->name)->value) length_of(extent, parameter);
    return known;
  }

  std::vector<Array> arguments() {
    take_what_is_given();
    for (Slot& slot : parameter_slots())
      if (!slot.value) slot.value = draw(slot.parameter);
    std::vector<Array> arguments;
    for (Slot& slot : parameter_slots()) arguments.push_back(std::move(slot.value).value());
    return arguments;
  }

 private:
  // A parameter, or a size that only shapes name.
  struct Slot {
    Parameter parameter;
    std::optional<Array> value;
  };

  void take_what_is_given() {
    for (const Assignment& assignment : invocation_.assignments) assign(assignment);
    if (invocation_.input) read_archive(*invocation_.input);
    for (auto& [parameter, value] : slots_)
      if (!value && parameter.default_value) value = convert_number(*parameter.default_value, "its default", parameter);
    check_stated_sizes();
    infer_sizes();
  }

  std::span<Slot> parameter_slots() { return std::span(slots_).first(entry_.parameters.size()); }

  Slot* find(const std::string& name) {
    const auto found = std::ranges::find(slots_, name, [](const Slot& slot) { return slot.parameter.name; });
    return found == slots_.end() ? nullptr : &*found;
  }

  static int64_t size_in(const Array& scalar) { return static_cast<int64_t>(std::get<Integer>(scalar.get(0))); }

  Error unknown(const std::string& name) const {
    if (invocation_.frontend.bindings.contains(name)) return usage_error("{} is already fixed by --bind", name);
    std::vector<std::string> names;
    for (const Slot& slot : slots_) {
      const std::string& known = slot.parameter.name;
      if (known.starts_with(name + "."))
        return usage_error("{} is a tuple, so give its members, starting with {}", name, known);
      names.push_back(known);
    }
    const std::string near = suggest(name, names);
    return usage_error("{} has no parameter or size named {}", entry_.name, name)
        .hint(near.empty() ? "it is " + signature(entry_) : near);
  }

  Error missing(const Parameter& parameter) const {
    const bool is_number = parameter.type.rank() == 0;
    const bool can_draw = !parameter.is_size();
    return Error(parameter.location, "{} needs a value for {}", entry_.name, parameter.name)
        .hint(text("give {}={}{}", parameter.name, is_number ? "NUMBER" : "FILE.npy", can_draw ? ", or --random" : ""))
        .blame(Fault::Usage);
  }

  void assign(const Assignment& assignment) {
    const auto& [name, word] = assignment;
    Slot* slot = find(name);
    if (slot == nullptr) throw unknown(name);
    if (slot->value) throw usage_error("{} is given twice", name);
    const Parameter& parameter = slot->parameter;
    const std::optional<Literal> number = parse_number(word);
    if (parameter.type.rank() > 0 && (number || word.empty()))
      throw usage_error("{} is {}, so it takes an .npy file, but got '{}'", name, parameter.type, word);
    if (parameter.type.rank() == 0 && !number && !word.ends_with(".npy"))
      throw usage_error("{} takes a number, but got '{}'", name, word);
    slot->value = number ? convert_number(*number, word, parameter) : convert_array(read_npy(word), word, parameter);
  }

  void read_archive(const std::string& path) {
    NpzReader archive(path);
    const std::vector<std::string> members = archive.names();
    for (auto& [parameter, value] : parameter_slots())
      if (!value && std::ranges::count(members, parameter.name) > 0)
        value = convert_array(archive.read(parameter.name), path, parameter);
  }

  // Visits each axis of a given tensor where a size's name stands alone.
  void for_each_named_axis(const std::function<void(const Parameter&, int axis, int64_t length, Slot& size)>& visit) {
    for (const auto& [parameter, value] : slots_)
      for (int axis = 0; value && axis < parameter.type.rank(); ++axis)
        if (const Size& extent = parameter.type.shape[axis]; extent.is_variable())
          visit(parameter, axis, value->shape[axis], *find(extent.atom()->name));
  }

  void check_stated_sizes() {
    for_each_named_axis([](const Parameter& tensor, int axis, int64_t length, const Slot& size) {
      if (size.value && size_in(*size.value) != length)
        throw Error(tensor.location, "{} has {} elements along axis {}, but {} is {}", tensor.name, length, axis,
                    size.parameter.name, size_in(*size.value));
    });
  }

  void infer_sizes() {
    for_each_named_axis([](const Parameter&, int, int64_t length, Slot& size) {
      if (!size.value) size.value = convert_number(Integer{length}, "", size.parameter);
    });
  }

  Array draw(const Parameter& parameter) {
    if (!invocation_.random || parameter.is_size()) throw missing(parameter);
    std::vector<int64_t> shape;
    for (const Size& extent : parameter.type.shape) shape.push_back(length_of(extent, parameter));
    return random_array(parameter.name, parameter.type.dtype, shape);
  }

  // Throws if it is negative.
  int64_t length_of(const Size& extent, const Parameter& parameter) {
    const auto value_of = [&](const Atom& atom) -> Size {
      const Slot* size = find(atom.name);
      if (size == nullptr) bug("nothing gives a value to the size {}", atom.name);
      if (!size->value) throw missing(size->parameter);
      return size_in(*size->value);
    };
    const int64_t length = substitute(extent, value_of).constant().value();
    if (length < 0)
      throw Error(parameter.location, "{} can't have a negative size, but {} is {}", parameter.name, extent, length);
    return length;
  }

  const Function& entry_;
  const Invocation& invocation_;
  std::vector<Slot> slots_;  // the parameters come first
};

}  // namespace

std::vector<Array> gather_arguments(const Function& entry, const Invocation& invocation) {
  return Gatherer(entry, invocation).arguments();
}

std::map<std::string, int64_t> gather_sizes(const Function& entry, const Invocation& invocation) {
  return Gatherer(entry, invocation).sizes();
}

}  // namespace ingot::cli
