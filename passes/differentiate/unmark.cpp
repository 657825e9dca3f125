#include "passes/differentiate/rules.h"
#include "passes/passes.h"

namespace ingot {
namespace {

using namespace derivatives;

// Equal infinities would give NaN in the difference.
Value spelt_out_logaddexp(Value a, Value b) {
  const Literal* known = splat_of(b);
  const bool is_zero = known != nullptr && to_double(*known) == 0;
  if (!is_zero && splat_of(a) != nullptr && known == nullptr) return spelt_out_logaddexp(b, a);
  const Value gap = is_zero ? of(Op::Abs, a) : where(equal(a, b), number(a, 0), of(Op::Abs, a - b));
  return elementwise(Op::Maximum, {a, b}) + of(Op::Log1p, of(Op::Exp, -gap));
}

}  // namespace

void unmark(Program& program, const PassOptions& /*options*/) {
  program.function = rewrite(program.function, [](Graph& graph, Value old, std::vector<Value> operands) {
    if (old.op() == Op::Variable || old.op() == Op::Frozen) return operands[0];
    return old.op() == Op::Logaddexp ? spelt_out_logaddexp(operands[0], operands[1])
                                     : rebuild(graph, old, std::move(operands));
  });
}

}  // namespace ingot
