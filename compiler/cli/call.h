// One entry, compiled for this machine, with its arguments and results where it wants them.
#pragma once

#include <deque>

#include "compiler/cli/context.h"
#include "compiler/cli/invocation.h"
#include "compiler/explain/bytes.h"

namespace ingot::cli {

class Call {
 public:
  struct Timings {
    std::vector<ingot_step_profile> steps;
    std::optional<Error> failure;  // that depends on values
  };

  // `module` has just the one entry.
  Call(const Module& module, const Invocation& invocation);

  const Program& program() const { return compiled_.programs[0]; }
  const Context& context() const { return context_; }
  std::string device_name() const;
  // As the arguments have them.
  KnownSizes sizes() const;

  // Makes the call and waits. Gives its failure, if that depends on values.
  std::optional<Error> attempt();
  // The results as out0, out1, ..., then each inout parameter under its name.
  std::vector<std::pair<std::string, Array>> run() &&;
  Timings profile(int repeats);

 private:
  struct Operand {
    Array array;
    Context::Memory copy;  // on the GPU, if it belongs there
    DLTensor tensor;
  };

  struct Compiled {
    std::vector<Program> programs;
    std::shared_ptr<const ingot_module> module;
  };

  static Compiled compile(const Module& module, const CompileOptions& options);
  const ingot_entry& entry() const { return *compiled_.module->entries[0]; }
  void add_operand(Array array);
  void add_results();

  std::vector<Array> arguments_;  // gathered first, since their faults are the quickest to find
  std::optional<ingot_gpu_info> gpu_;
  Compiled compiled_;
  Context context_;
  std::deque<Operand> operands_;  // the parameters, then the results
  std::vector<ingot_value> values_;
};

}  // namespace ingot::cli
