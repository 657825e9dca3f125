#include "python/native/context.h"

#include <algorithm>

namespace ingot::python {
namespace {

using Contexts = std::vector<Context*>;

thread_local const auto own_contexts = std::make_shared<Contexts>();

}  // namespace

void Receipt::raise_failure(const Stream& stream) const {
  if (context && number > context->settled_receipts_) context->raise_failure(stream);
}

Context::Context(const Stream& stream) : stream_(stream) {
  const ingot_context_options options{
      .struct_size = sizeof options, .device = stream.device(), .stream = stream.handle};
  check(ingot_context_create(&options, &handle_));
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
  if (stream.gpu) stream.gpu->refuse_if_forked();  // a thread that is gone may hold the mutex
  Context& context = find(stream);
  if (context.stream_ != stream) {
    context.run_on(stream, [](ingot_context*) { return INGOT_OK; });  // while the old stream is still kept alive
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

// A context's own stream may be gone. Other threads may add contexts during a wait.
void Context::raise_any_failure() {
  if (Gpu::has_forked()) return;
  for (Context* context : Contexts(lasting<Contexts>()))
    if (Gpu* gpu = context->stream_.gpu) context->raise_failure(Stream(*gpu, 0));
}

void Context::raise_failure(const Stream& stream) {
  if (!stream.gpu) return ask(ingot_context_sync);
  const uint64_t issued = issued_receipts_;
  run_on(stream, ingot_context_sync);
  settled_receipts_ = std::max(settled_receipts_, issued);
}

}  // namespace ingot::python
