// The fields here are in the order of ingot/module.h.
#include <ingot/module.h>

#include <algorithm>
#include <array>
#include <bit>
#include <filesystem>

#include "codegen/host/program.h"

namespace ingot::codegen::host {
namespace {

using scalar::Global;
using Address = Global::Address;

constexpr size_t word_bytes = 8;

// As in a frame.
std::array<int64_t, 2> words_of(const Literal& value) {
  if (const auto* whole = std::get_if<Integer>(&value)) return {static_cast<int64_t>(*whole), 0};
  return {std::bit_cast<int64_t>(to_complex(value).real()), std::bit_cast<int64_t>(to_complex(value).imag())};
}

// What a context may cache for a module depends on all of it.
int64_t fingerprint(const Modules& modules, const CodegenOptions& options) {
  const scalar::Module& host = modules.host;
  size_t hash = options.fast_math ? 1 : 0;
  const auto add = [&]<class T>(const T& part) { hash = combine_hashes(hash, std::hash<T>()(part)); };
  add(modules.cuda.hash());
  for (const Global& global : host.globals) {
    add(global.bytes);
    for (const Global::Field& field : global.fields) {
      if (const auto* number = std::get_if<int64_t>(&field)) add(*number);
      if (const auto* string = std::get_if<std::string>(&field)) add(*string);
    }
  }
  for (const scalar::Function& function : host.functions) {
    for (const scalar::Instruction& instruction : function.instructions) {
      add(instruction.code);
      add(instruction.text);
      std::ranges::for_each(words_of(instruction.literal), add);
      for (const scalar::Instruction* operand : instruction.operands) add(operand->id);
    }
  }
  return static_cast<int64_t>(hash);
}

template <class Item>
Address add_list(scalar::Module& module, const std::string& name, const char* c_type, const std::vector<Item>& items) {
  return items.empty() ? Address()
                       : module.add_global({name, Global::Kind::List, c_type, {items.begin(), items.end()}});
}

// A record that begins with its own size.
Address add_record(scalar::Module& module, const std::string& name, const char* c_type,
                   std::vector<Global::Field> fields) {
  Global record{name, Global::Kind::Record, c_type, {static_cast<int64_t>((fields.size() + 1) * word_bytes)}};
  std::ranges::move(fields, std::back_inserter(record.fields));
  return module.add_global(std::move(record));
}

Global::Field& field_at(Global& record, size_t offset) { return record.fields[offset / word_bytes]; }

Address describe_argument(scalar::Module& module, const std::string& owner, const Parameter& argument) {
  const int64_t flags = (argument.is_scalar() ? INGOT_ARGUMENT_SCALAR : 0) |
                        (argument.place == Place::Host ? INGOT_ARGUMENT_HOST : 0) |
                        (argument.access == Access::InOut ? INGOT_ARGUMENT_INOUT : 0) |
                        (argument.access == Access::Donated ? INGOT_ARGUMENT_DONATED : 0) |
                        (argument.default_value ? INGOT_ARGUMENT_HAS_DEFAULT : 0) |
                        (argument.is_keyword_only ? INGOT_ARGUMENT_KEYWORD_ONLY : 0);
  std::string name = text("{}_{}", owner, argument.name);
  std::ranges::replace(name, '.', '_');
  std::vector<std::string> sizes;
  for (const Size& size : argument.type.shape) sizes.push_back(to_string(size));
  const std::array<int64_t, 2> default_words = words_of(argument.default_value.value_or(Integer{0}));
  return add_record(module, name, "ingot_argument",
                    {argument.name, dtype_code(argument.type.dtype), argument.type.rank(), flags,
                     add_list(module, name + "_sizes", "char", sizes), default_words[0], default_words[1]});
}

}  // namespace

int64_t dtype_code(DType dtype) {
  constexpr std::array by_category{kDLBool, kDLInt, kDLUInt, kDLFloat, kDLComplex};
  return INGOT_DTYPE(dtype == DType::BF16 ? kDLBfloat : by_category[static_cast<size_t>(category(dtype))],
                     bit_size(dtype));
}

Address describe_check(ModuleWriter& writer, const Function& function, int64_t status, const std::string& pattern,
                       const Location& at) {
  const std::filesystem::path path = at ? at.source->path : "";
  const std::string file = writer.hides_folders ? path.filename() : path;
  return add_record(writer.modules.host, text("{}_{}_check", writer.prefix, function.name), "ingot_check",
                    {status, pattern, file, at.line, at.column});
}

Address describe_assertions(ModuleWriter& writer, const LoweredEntry& entry) {
  const Function& function = entry.function();
  constexpr std::array statuses{INGOT_SINGULAR, INGOT_NOT_POSITIVE_DEFINITE, INGOT_NO_CONVERGENCE,
                                INGOT_INDEX_OUT_OF_RANGE, INGOT_ASSERTION_FAILED};
  std::vector<Address> checks;
  for (const Assertion* assertion : entry.assertions) {
    const auto& [holds, kind, message, location] = *assertion;
    const int64_t status = statuses.at(static_cast<size_t>(kind)) | (holds.rank() == 0 ? INGOT_UNBATCHED : 0);
    checks.push_back(describe_check(writer, function, status, Message::plain(message).pattern, location));
  }
  return add_list(writer.modules.host, text("{}_{}_assertions", writer.prefix, function.name), "ingot_check", checks);
}

Address describe_entry(ModuleWriter& writer, const LoweredEntry& entry) {
  scalar::Module& module = writer.modules.host;
  const Function& function = entry.function();
  const std::string name = text("{}_{}", writer.prefix, function.name);
  const Address plan{write_plan(writer, entry).name};
  const Address run{write_run(writer, entry).name};
  std::vector<Address> arguments;
  for (const Parameter& parameter : function.parameters)
    arguments.push_back(describe_argument(module, name, parameter));
  for (int position = 0; position < function.result_count(); ++position) {
    const Output& result = function.outputs[position];
    arguments.push_back(describe_argument(
        module, name, {.name = text("out{}", position), .type = result.value.type(), .place = result.place}));
  }
  const Address list = add_list(module, name + "_arguments", "ingot_argument", arguments);
  return add_record(module, name + "_descriptor", "ingot_entry",
                    {Address{writer.descriptor}, function.name, signature(function), function.docstring,
                     std::ssize(function.parameters), function.result_count(), list, std::ssize(entry.steps), plan, run,
                     function.parameter_nesting, function.result_nesting});
}

void describe_module(ModuleWriter& writer, const std::string& name, const std::string& docstring,
                     const std::vector<Address>& entries) {
  scalar::Module& module = writer.modules.host;
  const std::string& prefix = writer.prefix;
  const std::vector<std::string>& kernels = writer.modules.cuda.kernel_names();
  const Address entry_list = add_list(module, prefix + "_entries", "ingot_entry", entries);
  const Address kernel_list = add_list(module, prefix + "_kernels", "char", kernels);
  const Address finder{kernels.empty() ? "" : writer.kernel_finder};
  const int64_t device = writer.options.target == Target::Cuda ? kDLCUDA : kDLCPU;
  module.symbols.erase(writer.descriptor);
  add_record(module, writer.descriptor, "ingot_module",
             {int64_t{sizeof(ingot_runtime)}, name, fingerprint(writer.modules, writer.options), device,
              std::ssize(entries), entry_list, std::ssize(kernels), kernel_list, 0, Address(), finder, docstring});
}

ImageRecords::ImageRecords(ModuleWriter& writer, const std::vector<cuda::Image>& images)
    : descriptor_(*std::ranges::find(writer.modules.host.globals, writer.descriptor, &Global::name)) {
  scalar::Module& host = writer.modules.host;
  std::vector<Address> records;
  for (const auto& [architecture, is_ptx, first_kernel] : images) {
    const std::string name = text("{}_{}_{}", writer.prefix, is_ptx ? "compute" : "sm", architecture);
    const Address bytes = host.add_global({.name = name + "_bytes", .kind = Global::Kind::Bytes});
    bytes_.push_back(&host.globals.back());
    records.push_back(add_record(host, name, "ingot_image", {architecture, is_ptx ? 1 : 0, bytes, 0, first_kernel}));
    records_.push_back(&host.globals.back());
    records_.back()->is_late = true;
  }
  descriptor_.is_late = true;
  field_at(descriptor_, offsetof(ingot_module, image_count)) = std::ssize(records);
  field_at(descriptor_, offsetof(ingot_module, images)) =
      add_list(host, writer.prefix + "_images", "ingot_image", records);
  field_at(descriptor_, offsetof(ingot_module, find_kernel)) = Address();
}

void ImageRecords::complete(std::vector<std::string> bytes) {
  size_t hash = 0;
  for (size_t i = 0; i < bytes.size(); ++i) {
    hash = combine_hashes(hash, std::hash<std::string>()(bytes[i]));
    field_at(*records_[i], offsetof(ingot_image, size)) = std::ssize(bytes[i]);
    bytes_[i]->bytes = std::move(bytes[i]);
  }
  // A context must not take these kernels for those that nvcc makes of the same source.
  auto& identity = std::get<int64_t>(field_at(descriptor_, offsetof(ingot_module, fingerprint)));
  identity = static_cast<int64_t>(combine_hashes(identity, hash));
}

}  // namespace ingot::codegen::host
