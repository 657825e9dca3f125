#include "tests/support/graphs.h"

#include "ir/print/print.h"

namespace ingot::test {
namespace {

std::string outline(Value value) {
  if (value.op() == Op::Parameter) return value->name;
  if (value.op() == Op::Constant) return spell(value.attributes().literal, value.dtype());
  if (value.op() == Op::SizeValue) return to_string(value.attributes().size);
  std::string head(value.op() == Op::Cast ? to_string(value.dtype()) : to_string(value.op()));
  if (value.op() == Op::Reduce) head = text("{}.reduce", value.attributes().combiner);
  return text("{}({})", head, join(value->operands, outline));
}

}  // namespace

Module elaborated(const std::string& source, const FrontendOptions& options) {
  return elaborate(std::make_shared<const Source>(Source{"test.ingot", source}), options);
}

Program program_after(std::string_view pass, const std::string& source, const PassOptions& options) {
  std::optional<Program> seen;
  run_passes(elaborated(source).entries.at(0), options, [&](std::string_view name, const Program& program) {
    if (name == pass) seen = program;
  });
  return seen.value();
}

Program scheduled(const std::string& source, const PassOptions& options) {
  return program_after(pipeline().back().name, source, options);
}

std::string after(std::string_view pass, const std::string& parameters, const std::string& body) {
  const Program program = program_after(pass, text("def f({}): return {}", parameters, body));
  return join(program.function.outputs, [](const Output& output) { return outline(output.value); });
}

std::string steps_of(const std::string& source, const PassOptions& options) {
  const auto spell_step = [](const Step& step) {
    return std::holds_alternative<KernelStep>(step.work) ? std::string(kind_of(step)) : step.name;
  };
  return join(scheduled(source, options).schedule->steps, spell_step, " ");
}

std::string refusal(const std::string& source) {
  try {
    elaborated(source);
  } catch (const Error& error) {
    return error.render();
  }
  return {};
}

}  // namespace ingot::test
