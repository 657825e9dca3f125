// The fields here are in the order of ingot/module.h.
#include <ingot/module.h>

#include <algorithm>
#include <array>

#include "codegen/host/program.h"

namespace ingot::codegen::host {
namespace {

using scalar::Global;
using Address = Global::Address;

constexpr size_t word_bytes = 8;

std::string descriptor_name(const std::string& prefix) { return prefix + "_descriptor"; }

template <class Item>
Address add_list(scalar::Module& module, const std::string& name, const char* c_type, const std::vector<Item>& items) {
  return items.empty() ? Address()
                       : module.add_global({name, Global::Kind::List, c_type, {items.begin(), items.end()}});
}

Address describe_argument(scalar::Module& module, const std::string& owner, const Parameter& argument) {
  const int64_t flags = (argument.is_scalar() ? INGOT_ARGUMENT_SCALAR : 0) |
                        (argument.place == Place::Host ? INGOT_ARGUMENT_HOST : 0) |
                        (argument.access == Access::InOut ? INGOT_ARGUMENT_INOUT : 0) |
                        (argument.access == Access::Donated ? INGOT_ARGUMENT_DONATED : 0);
  std::string name = text("{}_{}", owner, argument.name);
  std::ranges::replace(name, '.', '_');
  return add_record(module, name, "ingot_argument",
                    {argument.name, dtype_code(argument.type.dtype), argument.type.rank(), flags});
}

}  // namespace

int64_t dtype_code(DType dtype) {
  constexpr std::array by_category{kDLBool, kDLInt, kDLUInt, kDLFloat, kDLComplex};
  return INGOT_DTYPE(dtype == DType::BF16 ? kDLBfloat : by_category[static_cast<size_t>(category(dtype))],
                     bit_size(dtype));
}

Address add_record(scalar::Module& module, const std::string& name, const char* c_type,
                   std::vector<Global::Field> fields) {
  Global record{name, Global::Kind::Record, c_type, {static_cast<int64_t>((fields.size() + 1) * word_bytes)}};
  std::ranges::move(fields, std::back_inserter(record.fields));
  return module.add_global(std::move(record));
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
  return add_record(
      module, name + "_descriptor", "ingot_entry",
      {Address{descriptor_name(writer.prefix)}, function.name, signature(function), function.docstring,
       std::ssize(function.parameters), function.result_count(), list, std::ssize(entry.steps), plan, run});
}

void describe_module(ModuleWriter& writer, const std::string& name, const std::vector<Address>& entries,
                     int64_t fingerprint) {
  scalar::Module& module = writer.modules.host;
  const std::string& prefix = writer.prefix;
  std::vector<std::string> kernels;
  for (const scalar::Function& kernel : writer.modules.device.functions) kernels.push_back(kernel.name);
  const Address entry_list = add_list(module, prefix + "_entries", "ingot_entry", entries);
  const Address kernel_list = add_list(module, prefix + "_kernels", "char", kernels);
  const Address finder{kernels.empty() ? "" : kernel_finder(prefix)};
  const int64_t device = writer.options.target == Target::Cuda ? kDLCUDA : kDLCPU;
  const Address descriptor = add_record(module, descriptor_name(prefix), "ingot_module",
                                        {int64_t{sizeof(ingot_runtime)}, name, fingerprint, device, std::ssize(entries),
                                         entry_list, std::ssize(kernels), kernel_list, 0, Address(), finder});

  scalar::Function& function = module.add_function(accessor(prefix), scalar::Function::Kind::Exported);
  function.result = scalar::Type::opaque("const ingot_module");
  Builder builder(function);
  builder.leave(builder.symbol(descriptor.symbol, *function.result));
}

void attach_images(scalar::Module& host, const std::string& prefix, const std::vector<cuda::Image>& images) {
  std::vector<Address> records;
  for (const cuda::Image& image : images) {
    const std::string name = text("{}_{}_{}", prefix, image.is_ptx ? "compute" : "sm", image.architecture);
    const Address bytes = host.add_global({.name = name + "_bytes", .kind = Global::Kind::Bytes, .bytes = image.bytes});
    records.push_back(add_record(host, name, "ingot_image",
                                 {image.architecture, image.is_ptx ? 1 : 0, bytes, std::ssize(image.bytes)}));
  }
  const Address list = add_list(host, prefix + "_images", "ingot_image", records);
  std::vector<Global::Field>& fields = std::ranges::find(host.globals, descriptor_name(prefix), &Global::name)->fields;
  fields[offsetof(ingot_module, image_count) / word_bytes] = std::ssize(records);
  fields[offsetof(ingot_module, images) / word_bytes] = list;
  fields[offsetof(ingot_module, find_kernel) / word_bytes] = Address();
}

}  // namespace ingot::codegen::host
