#include "compiler/explain/explain.h"

#include "compiler/explain/account.h"

namespace ingot {

Explanation explain(const Function& entry, const CompileOptions& options, const KnownSizes& sizes,
                    const Palette& palette) {
  explaining::Account account(entry, options);
  count_bytes(account, sizes);
  describe_work(account);
  account_for_casts(account);
  warn_of_widening(account);
  give_reasons(account);
  find_waits(account);
  try_bindings(account, sizes);
  return {write_page(account, sizes, palette), std::move(account.warnings)};
}

}  // namespace ingot
