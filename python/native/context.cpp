#include "python/native/context.h"

namespace ingot::python {
namespace {

using Contexts = std::vector<Context*>;

thread_local const auto own_contexts = std::make_shared<Contexts>();

}  // namespace

Context::Context(const Stream& stream) : stream_(stream) {
  const ingot_context_options options{
      .struct_size = sizeof options, .device = stream.device(), .stream = stream.handle};
  check(ingot_context_create(&options, &handle_), nullptr);
}

Context& Context::find(const Stream& stream) {
  for (Context* context : *own_contexts)
    if (context->stream_.gpu == stream.gpu) return *context;

  Contexts& all = lasting<Contexts>();
  Context* found = nullptr;
  for (Context* context : all)
    if (context->stream_.gpu == stream.gpu && context->thread_.expired()) found = context;
  if (!found) found = all.emplace_back(new Context(stream));
  found->thread_ = own_contexts;
  return *own_contexts->emplace_back(found);
}

Context& Context::on(const Stream& stream) {
  Context& context = find(stream);
  if (context.stream_ != stream) {
    context.run(ingot_context_set_stream, stream.handle);
    context.stream_ = stream;
  }
  return context;
}

std::vector<Context*> Context::within_reach() {
  for (Context* context : lasting<Contexts>()) {
    if (!context->thread_.expired()) continue;
    context->thread_ = own_contexts;
    own_contexts->push_back(context);
  }
  Contexts usable = *own_contexts;
  if (Gpu::has_forked()) std::erase_if(usable, [](const Context* context) { return context->stream_.gpu; });
  return usable;
}

}  // namespace ingot::python
