#include <numeric>
#include <random>

#include "tests/runtime/numbers.h"

namespace ingot::testing {
namespace {

// Random small integers, so that every type computes exactly, in just as much memory as the layout spans.
struct Operand {
  Operand(Words batch, int64_t rows, int64_t columns, Words given_strides, int64_t dtype)
      : sizes(std::move(batch)), strides(std::move(given_strides)) {
    sizes.insert(sizes.end(), {rows, columns});
    int64_t span = 1;
    for (size_t axis = 0; axis < sizes.size(); ++axis) {
      const int64_t reach = std::max<int64_t>(sizes[axis] - 1, 0) * strides[axis];
      span += std::abs(reach);
      origin -= std::min<int64_t>(reach, 0);
    }
    static std::mt19937 random;
    std::uniform_int_distribution digit(-3, 3);
    while (std::ssize(numbers) < span) numbers.emplace_back(digit(random), is_complex(dtype) ? digit(random) : 0);
  }

  Number at(int64_t matrix, int64_t row, int64_t column, bool conjugate) const {
    int64_t offset = origin + row * strides.end()[-2] + column * strides.back();
    for (size_t axis = sizes.size() - 2; axis-- > 0; matrix /= sizes[axis])
      offset += matrix % sizes[axis] * strides[axis];
    return conjugate ? std::conj(numbers[offset]) : numbers[offset];
  }

  Words upload(Context& context, int64_t dtype) const {
    return tensor_words(testing::upload(context, numbers, dtype) + origin * (dtype % 256 / 8), sizes, strides);
  }

  Words sizes, strides;
  int64_t origin = 0;
  std::vector<Number> numbers;
};

struct Layout {
  const char* name;
  Words batch;
  int64_t m, k, n;
  Words left_strides, right_strides;
  int64_t flags = 0;
};

const Layout layouts[] = {
    {"row-major", {}, 2, 3, 4, {3, 1}, {4, 1}},
    {"padded rows", {}, 2, 3, 4, {5, 1}, {7, 1}},
    {"column-major", {}, 2, 3, 4, {1, 3}, {1, 5}},
    {"conjugated left", {}, 2, 3, 4, {1, 2}, {4, 1}, INGOT_CONJUGATE_LEFT},
    {"conjugated right", {}, 2, 3, 4, {3, 1}, {1, 3}, INGOT_CONJUGATE_RIGHT},
    {"TF32 allowed", {}, 2, 3, 4, {3, 1}, {4, 1}, INGOT_ALLOW_TF32},
    {"strided vectors", {}, 1, 3, 1, {0, 2}, {5, -9}},
    {"conjugated vectors", {}, 1, 3, 1, {3, 1}, {1, 1}, INGOT_CONJUGATE_LEFT | INGOT_CONJUGATE_RIGHT},
    {"outer product", {}, 3, 1, 2, {2, 0}, {0, 3}},
    {"batched", {2, 3}, 2, 3, 4, {18, 6, 3, 1}, {36, 12, 4, 1}},
    {"shared right", {2, 3}, 2, 3, 4, {24, 8, 4, 1}, {0, 0, 4, 1}},
    {"shared right, spaced left", {3}, 2, 3, 4, {7, 3, 1}, {0, 4, 1}},
    {"shared right, transposed left", {3}, 2, 3, 4, {6, 1, 2}, {0, 4, 1}},
    {"shared right, single rows", {5}, 1, 3, 4, {7, 0, 1}, {0, 1, 3}},
    {"shared right, sliding rows", {5}, 1, 3, 4, {1, 0, 1}, {0, 4, 1}},
    {"shared left", {3}, 2, 3, 4, {0, 3, 1}, {12, 4, 1}},
    {"both shared", {3}, 2, 3, 4, {0, 3, 1}, {0, 4, 1}},
    {"crossed broadcasts", {4, 1, 3}, 2, 3, 4, {0, 99, 6, 3, 1}, {12, -99, 0, 4, 1}},
    {"permuted batch", {4, 2}, 2, 3, 4, {6, 24, 3, 1}, {24, 12, 4, 1}},
    {"negative batch strides", {2, 3}, 2, 3, 4, {18, -6, 3, 1}, {-36, 12, 4, 1}},
    {"a batch beyond a grid's limit", {66'000}, 1, 2, 1, {2, 2, 1}, {2, 1, 1}},
    {"no inner elements", {2}, 2, 0, 4, {0, 0, 1}, {0, 4, 1}},
    {"no rows", {2}, 0, 3, 4, {0, 3, 1}, {12, 4, 1}},
    {"no matrices", {0}, 2, 3, 4, {6, 3, 1}, {12, 4, 1}},
};

void check_product(Context& context, int64_t dtype, const Layout& layout) {
  const auto& [name, batch, m, k, n, left_strides, right_strides, flags] = layout;
  CAPTURE(name, dtype);
  const Number scale(2, is_complex(dtype) ? -1 : 0);
  const Operand left(batch, m, k, left_strides, dtype), right(batch, k, n, right_strides, dtype);

  Words sizes = left.sizes, strides(sizes.size());
  sizes.back() = n;
  std::exclusive_scan(sizes.rbegin(), sizes.rend(), strides.rbegin(), int64_t{1}, std::multiplies());
  const int64_t count = sizes[0] * strides[0], element_bytes = dtype % 256 / 8;
  const int64_t product = context.upload(std::vector<uint8_t>(count * element_bytes, 0xff));
  const Words a = left.upload(context, dtype), b = right.upload(context, dtype);
  context.run([&](const Call& call) {
    return call.runtime.matmul(call.context, dtype, std::ssize(sizes), a.data(), b.data(),
                               tensor_words(product, sizes, strides).data(), layout.flags, scale.real(), scale.imag());
  });

  const Numbers result = download(context, product, count, dtype);
  int64_t wrong = 0;
  for (int64_t i = 0; i < count; ++i) {
    Number sum = 0;
    for (int64_t inner = 0; inner < k; ++inner)
      sum += left.at(i / n / m, i / n % m, inner, flags & INGOT_CONJUGATE_LEFT) *
             right.at(i / n / m, inner, i % n, flags & INGOT_CONJUGATE_RIGHT);
    wrong += result[i] != scale * sum;
  }
  CHECK(wrong == 0);
}

TEST_CASE("OpenBLAS multiplies every layout", "[matmul]") {
  Context context(kDLCPU);
  for (int64_t dtype : {f32, f64, c64, c128})
    for (const Layout& layout : layouts) check_product(context, dtype, layout);
}

TEST_CASE("cuBLAS multiplies every layout", "[matmul][cuda]") {
  Context context(kDLCUDA);
  for (int64_t dtype : {f16, bf16, f32, f64, c64, c128})
    for (const Layout& layout : layouts) check_product(context, dtype, layout);
}

TEST_CASE("f32 products keep more bits than TF32 has", "[matmul][cuda]") {
  Context context(kDLCUDA);
  constexpr int64_t n = 256;
  const std::vector<float> precise(n * n, 1 + 0x1p-15f), ones(n * n, 1);
  const auto upload = [&](const std::vector<float>& x) { return tensor_words(context.upload(x), {n, n}, {n, 1}); };
  const Words a = upload(precise), b = upload(ones), c = upload(ones);
  context.run([&](const Call& call) {
    return call.runtime.matmul(call.context, f32, 2, a.data(), b.data(), c.data(), 0, 1, 0);
  });
  CHECK(context.download<float>(c[0], 1)[0] == n * precise[0]);
}

}  // namespace
}  // namespace ingot::testing
