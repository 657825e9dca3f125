// x[index] for any index. Integer arrays are left to the library's _indexing module.
#include "compiler/frontend/interpreter.h"
#include "compiler/frontend/masks.h"

namespace ingot::frontend {
namespace {

// As x[np.arange(n), labels] does.
bool takes_one_of_each_row(const Indexed& source) {
  if (source.arrays.size() != 2 || !source.arrays[0].is<Tensor>() || !source.arrays[1].is<Tensor>()) return false;
  const Value rows = source.arrays[0].get<Tensor>()->read();
  const Shape all{source.view.type().shape[source.axis]};
  return rows.op() == Op::Iota && rows.shape() == all && source.arrays[1].get<Tensor>()->type().shape == all;
}

}  // namespace

Object Interpreter::read_item(const Object& container, const Object& index) {
  if (!container.is<Tensor>() || !is_advanced(tracer_, index)) return get_item(tracer_, container, index);
  const Indexed source = apply_basic_indices(tracer_, *container.get<Tensor>(), index);
  if (source.arrays.empty()) return Tensor::computed(source.view.read());
  if (source.is_masked) {
    if (masked_reads_ == nullptr || !masked_reads_->are_allowed()) throw MaskedReads::refusal(tracer_.graph().here());
    return masked_reads_->read(tracer_, source);
  }
  if (takes_one_of_each_row(source))
    return call(module_attribute(import_module("_indexing"), "one_of_each_row"),
                {{source.view, tracer_.number(Size(source.axis)), source.arrays[1]}});
  return call(module_attribute(import_module("_indexing"), "selected"),
              {{source.view, tracer_.number(Size(source.axis)), make_tuple(source.arrays)}});
}

void Interpreter::write_item(const Object& container, const Object& index, const Object& item) {
  if (!container.is<Tensor>()) return set_item(tracer_, container, index, item);
  const Indexed target = apply_basic_indices(tracer_, *container.get<Tensor>(), index);
  if (target.arrays.empty()) return write_tensor(tracer_, target.view, item);
  if (target.is_masked) {
    if (masked_reads_ != nullptr) return masked_reads_->write(tracer_, target, item);
    return MaskedReads(masked_reads_, false).write(tracer_, target, item);
  }
  write_tensor(tracer_, target.view,
               call(module_attribute(import_module("_indexing"), "assigned"),
                    {{target.view, tracer_.number(Size(target.axis)), make_tuple(target.arrays), item}}));
}

}  // namespace ingot::frontend
