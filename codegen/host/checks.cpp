#include "codegen/host/checks.h"

#include <ingot/module.h>

namespace ingot::codegen::host {

void require(ModuleWriter& writer, Frame& frame, const Function& function, Expr holds, int64_t status,
             const std::string& pattern, const std::vector<Expr>& numbers, const Location& at) {
  Builder& builder = frame.builder();
  builder.when(~holds, [&] {
    const Expr record = builder.symbol(describe_check(writer, function, status, pattern, at).symbol,
                                       scalar::Type::opaque("const ingot_check"));
    builder.leave(
        frame.call(INGOT_RUNTIME_MEMBER(fail),
                   {record, frame.words("numbers", numbers.empty() ? std::vector{builder.integer(0)} : numbers)}));
  });
}

void require_checks(ModuleWriter& writer, Frame& frame, const Function& function) {
  for (const Check& check : function.checks) {
    std::vector<Expr> numbers;
    for (const Size& size : check.message.sizes) numbers.push_back(frame.size(size));
    require(writer, frame, function, frame.immediate(check.condition).real(), INGOT_CHECK_FAILED, check.message.pattern,
            numbers, check.location);
  }
}

Expr all_checks_hold(Frame& frame, const Function& function) {
  Expr all = frame.builder().truth(true);
  for (const Check& check : function.checks) all = all & frame.immediate(check.condition).real();
  return all;
}

}  // namespace ingot::codegen::host
