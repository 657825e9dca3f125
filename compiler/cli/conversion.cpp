#include "compiler/cli/conversion.h"

#include <cmath>

#include "compiler/cli/console.h"

namespace ingot::cli {
namespace {

bool is_finite(const Literal& value) {
  return std::isfinite(to_complex(value).real()) && std::isfinite(to_complex(value).imag());
}

void require_integers_fit(const Array& array, const std::string& file, const Parameter& parameter) {
  const DType dtype = parameter.type.dtype;
  if (fits(lowest(array.dtype), dtype) && fits(highest(array.dtype), dtype)) return;
  for (int64_t i = 0, count = array.count(); i < count; ++i)
    if (const Integer value = std::get<Integer>(array.get(i)); !fits(value, dtype))
      throw Error(parameter.location, "{} holds {} in {}, which does not fit in {}", parameter.name, decimal(value),
                  file, dtype);
}

}  // namespace

Array convert_number(const Literal& number, const std::string& written, const Parameter& parameter) {
  const DType dtype = parameter.type.dtype;
  const auto* whole = std::get_if<Integer>(&number);
  const auto mismatch = [&](const char* wanted) {
    return Error(parameter.location, "{} must be {}, but is {}", parameter.name, wanted, written);
  };
  if (dtype == DType::Bool && (whole == nullptr || !fits(*whole, dtype))) throw mismatch("True or False");
  if (is_integer(dtype) && whole == nullptr) throw mismatch("an integer");
  if (is_float(dtype) && std::holds_alternative<std::complex<double>>(number)) throw mismatch("a real number");
  if (is_integer(dtype) ? !fits(*whole, dtype) : is_finite(number) && !is_finite(convert(number, dtype)))
    throw Error(parameter.location, "{} is {}, which does not fit in {}", parameter.name, written, dtype);
  Array scalar = Array::zeros(dtype, {});
  scalar.set(0, number);
  return scalar;
}

Array convert_array(Array array, const std::string& file, const Parameter& parameter) {
  const DType dtype = parameter.type.dtype;
  if (std::ssize(array.shape) != parameter.type.rank())
    throw Error(parameter.location, "{} must have rank {}, but has rank {} and shape [{}] in {}", parameter.name,
                parameter.type.rank(), array.shape.size(), join(array.shape), file);
  if (parameter.is_scalar()) return convert_number(array.get(0), spell(array.get(0), array.dtype), parameter);
  if (array.dtype == dtype) return array;
  if (kind_rank(array.dtype) > kind_rank(dtype))
    throw Error(parameter.location, "{} must have elements of type {}, but has {} in {}", parameter.name, dtype,
                array.dtype, file)
        .hint("a file's elements are converted only within their kind or upward: bool, integer, float, complex");
  if (is_integer(dtype)) require_integers_fit(array, file, parameter);
  write_note(text("converting {} from {} to {}", parameter.name, array.dtype, dtype));
  return array.as(dtype);
}

}  // namespace ingot::cli
