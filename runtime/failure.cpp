#include "runtime/failure.h"

namespace ingot::runtime {
namespace {

std::string fill_in(std::string_view pattern, const int64_t* numbers) {
  std::string text;
  while (!pattern.empty()) {
    const bool is_number = numbers && pattern.starts_with("{}");
    text += is_number ? std::to_string(*numbers++) : std::string(1, pattern.front());
    pattern.remove_prefix(is_number || pattern.starts_with("{{") ? 2 : 1);
  }
  return text;
}

}  // namespace

ingot_status ErrorRecord::record(ingot_status status, std::string_view message) noexcept {
  error_ = {sizeof(ingot_error), status, "there was no memory left to describe a failure", nullptr, 0, 0, -1};
  try {
    message_ = message;
    error_.message = message_.c_str();
  } catch (const std::bad_alloc&) {
    return status;
  }
  return status;
}

ingot_status ErrorRecord::record(const ingot_check& check, const int64_t* numbers, int64_t batch_index) noexcept {
  guard([&] {
    const std::string member = batch_index < 0 ? "" : concat(" (batch index ", batch_index, ")");
    record(static_cast<ingot_status>(check.status & ~INGOT_UNBATCHED), fill_in(check.message, numbers) + member);
    error_.batch_index = batch_index;
    if (!check.file) return;
    file_ = check.file;
    error_.file = file_.c_str();
    error_.line = check.line;
    error_.column = check.column;
  });
  return error_.status;
}

ingot_status ErrorRecord::record_current_exception() noexcept {
  try {
    throw;
  } catch (const Failure& failure) {
    return record(failure.status, failure.message);
  } catch (const ModuleFailure& failure) {
    return failure.status == error_.status ? failure.status : record(failure.status, "the module gave no reason");
  } catch (const std::bad_alloc&) {
    return record(INGOT_OUT_OF_MEMORY, "the host is out of memory");
  } catch (const std::exception& exception) {
    return record(INGOT_INTERNAL_ERROR, exception.what());
  } catch (...) {
    return record(INGOT_INTERNAL_ERROR, "an unknown exception reached the runtime");
  }
}

}  // namespace ingot::runtime
