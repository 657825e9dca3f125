// Stockham's passes, each of which reads and writes whole strides, so that no pass just reorders. A real signal of even
// length is transformed as half as many complex numbers.
#include "codegen/cuda/tiles/fourier.h"

#include <algorithm>
#include <bit>

#include "codegen/cuda/tiles/butterflies.h"
#include "ir/index_map.h"

namespace ingot::codegen::cuda {
namespace {

using Signal = std::vector<Complex>;

// In descending order, with the least possible first.
std::optional<std::vector<int>> split(int64_t n, int passes, int64_t most) {
  if (passes == 1) return n <= most ? std::optional(std::vector{static_cast<int>(n)}) : std::nullopt;
  for (int radix = 2; radix <= most; ++radix) {
    std::optional<std::vector<int>> rest = n % radix == 0 ? split(n / radix, passes - 1, radix) : std::nullopt;
    if (!rest) continue;
    rest->insert(rest->begin(), radix);
    return rest;
  }
  return std::nullopt;
}

// The complex transform that does the work, on a tile of the shape [outer, length, inner].
struct Plan {
  explicit Plan(const TileOp& op)
      : is_inverse(op.op == Op::Ifft || op.op == Op::Irfft), dtype(complex_dtype(op.dtype)) {
    const Shape signal = op.op == Op::Irfft ? op.shape : shape_of(op.domains[0]);
    before.assign(signal.begin(), signal.begin() + op.axes[0]);
    after.assign(signal.begin() + op.axes[0] + 1, signal.end());
    outer = *product(before).constant();
    inner = *product(after).constant();
    length = *signal[op.axes[0]].constant();
    is_halved = (op.op == Op::Rfft || op.op == Op::Irfft) && length % 2 == 0;
    if (is_halved) length /= 2;

    // Each pass costs an exchange, and each point of a radix costs registers. Two passes of 25 leave too few lanes.
    const int among_passes = dtype == DType::C128 ? 16 : length > 4096 ? 32 : length > 1024 ? 25 : 24;
    const bool is_light = dtype == DType::C64 || (op.op == Op::Rfft && !is_halved);
    const int most = is_light && length <= 25 ? 25 : among_passes;
    for (int passes = 1; radices.empty(); ++passes) radices = split(length, passes, most).value_or(radices);
    // So an inverse begins in the layout in which a forward transform ends.
    if (is_inverse) std::ranges::reverse(radices);
  }

  bool is_inverse, is_halved;
  DType dtype;
  Shape before, after;
  int64_t outer, length, inner;
  std::vector<int> radices;
};

// Work along one line of the tile.
struct Item {
  Size outer, step, inner, exists;
};

class TransformWriter {
 public:
  TransformWriter(Chip& chip, const TileOp& op, const Source& operand)
      : chip_(chip), op_(op), plan_(op), operand_(operand) {}

  Tile write() {
    if (op_.op == Op::Rfft)
      return plan_.is_halved ? untangle(passes([&](const Spots& spots) { return pack(spots); })) : odd_forward();
    if (op_.op != Op::Irfft) return passes(operand_);
    if (!plan_.is_halved) return odd_inverse();
    const Tile& tangled = chip_.keep(tangle());
    return unpack(passes([&](const Spots& spots) { return chip_.read(tangled, spots); }));
  }

 private:
  // So many for each line, with neighbouring lanes on neighbouring elements.
  std::vector<Item> items(int64_t each) const {
    std::vector<Item> all;
    for (const Spot& spot : dealt(plan_.outer * each * plan_.inner, chip_.geometry())) {
      Item& item = all.emplace_back(Item{0, spot.index[0], 0, spot.exists});
      if (plan_.inner > 1)
        std::tie(item.step, item.inner) =
            std::pair(floor_divide(item.step, plan_.inner), remainder(item.step, plan_.inner));
      if (plan_.outer > 1)
        std::tie(item.outer, item.step) = std::pair(floor_divide(item.step, each), remainder(item.step, each));
    }
    return all;
  }

  Spot spot(const Item& item, const Size& position) const {
    Index index = unflatten(item.outer, plan_.before);
    index.push_back(position);
    std::ranges::copy(unflatten(item.inner, plan_.after), std::back_inserter(index));
    return {index, item.exists};
  }

  Size& position(Spot& spot) const { return spot.index[op_.axes[0]]; }
  Number number(const Complex& z) const { return {plan_.dtype, {z.re, z.im}}; }
  static Complex complex(const Number& z) { return {z.real(), z.imaginary()}; }
  Expr zero() const { return chip_.builder().constant(0.0, real_dtype(plan_.dtype)); }

  Tile new_tile(const char* stem) const {
    Tile tile{chip_.new_name(stem), op_.shape};
    tile.shape[op_.axes[0]] = plan_.length;
    return tile;
  }

  // root_of_unity(k * power, n), for a k below `count`.
  Complex root(const Size& k, const Size& exists, int64_t power, int64_t count, int64_t n) {
    Builder& builder = chip_.builder();
    const DType real = real_dtype(plan_.dtype);
    if (k.constant()) {
      const std::complex<double> known = root_of_unity(*k.constant() * power, n);
      return {builder.constant(known.real(), real), builder.constant(known.imag(), real)};
    }
    std::vector<std::complex<double>> roots(count);
    for (int64_t i = 0; i < count; ++i) roots[i] = root_of_unity(i * power, n);
    // With a table of its own, an inverse is not tempted to keep the forward transform's roots in registers.
    const Expr table =
        chip_.table(text("{}_roots_{}", plan_.is_inverse ? "inverse" : "forward", n), plan_.dtype, roots);
    const Access access{k, k.bounds().high < count ? 0 : exists};
    const std::vector<Expr> parts = chip_.load(table, join_accesses({&access, 1}, 2, 2), {.is_stable = true});
    return {parts[0], parts[1]};
  }

  // Only the powers of two are loaded, which costs the others a rounding or two.
  void twiddle(Signal& points, const Item& item, const Size& k, int64_t done) {
    Signal powers(points.size());
    for (size_t r = 1; r < points.size(); ++r) {
      const size_t top = std::bit_floor(r);
      powers[r] = r == top || k.constant()
                      ? root(k, item.exists, static_cast<int64_t>(r), done, done * std::ssize(points))
                      : powers[top] * powers[r - top];
      points[r] = points[r] * powers[r];
    }
  }

  // An inverse is the forward transform with the real and imaginary parts exchanged.
  Complex oriented(const Complex& z) const { return plan_.is_inverse ? Complex{z.im, z.re} : z; }

  Tile pass(const Source& source, int radix, int64_t done) {
    const int64_t stride = plan_.length / radix;
    const std::vector<Item> work = items(stride);
    Spots inputs;
    for (const Item& item : work)
      for (int r = 0; r < radix; ++r) inputs.push_back(spot(item, item.step + r * stride));
    const Numbers values = source(inputs);

    Tile output = new_tile("pass");
    auto next = values.begin();
    for (const Item& item : work) {
      const bool is_last = done == stride;
      const Size k = done == 1 ? 0 : is_last ? item.step : remainder(item.step, done);
      const Size first = is_last ? item.step : floor_divide(item.step, done) * done * radix + k;
      Signal points(radix);
      for (Complex& point : points) point = oriented(complex(*next++));
      twiddle(points, item, k, done);
      points = short_transform(points);
      for (int r = 0; r < radix; ++r) {
        output.spots.push_back(spot(item, first + r * done));
        output.values.push_back(number(oriented(points[r])));
      }
    }
    return output;
  }

  Tile passes(const Source& source) {
    Tile tile = pass(source, plan_.radices[0], 1);
    int64_t done = plan_.radices[0];
    for (const int radix : std::span(plan_.radices).subspan(1)) {
      const Tile& before = chip_.keep(std::move(tile), done * plan_.inner);
      tile = pass([&](const Spots& spots) { return chip_.read(before, spots); }, radix, done);
      done *= radix;
    }
    return tile;
  }

  // Points 2k and 2k + 1 of the real signal.
  Spots pairs_at(const Spots& spots) const {
    Spots pairs;
    for (const Spot& whole : spots) {
      for (const int odd : {0, 1}) {
        pairs.push_back(whole);
        position(pairs.back()) = position(pairs.back()) * 2 + odd;
      }
    }
    return pairs;
  }

  Numbers pack(const Spots& spots) const {
    const Numbers reals = operand_(pairs_at(spots));
    Numbers packed;
    for (size_t i = 0; i < reals.size(); i += 2) packed.push_back(number({reals[i].real(), reals[i + 1].real()}));
    return packed;
  }

  Tile unpack(const Tile& packed) const {
    Tile tile{.spots = pairs_at(packed.spots)};
    for (const Number& value : packed.values)
      for (const Expr part : value.parts) tile.values.push_back({op_.dtype, {part}});
    return tile;
  }

  // Bins k and length - k are made together, and then the one in the middle, if there is one.
  std::vector<Item> mirror_items() const { return items((plan_.length + 1) / 2); }
  Spots mirror_spots() const {
    Spots spots;
    for (const Item& item : mirror_items())
      spots.insert(spots.end(), {spot(item, item.step), spot(item, plan_.length - item.step)});
    if (plan_.length % 2 == 0)
      for (const Item& item : items(1)) spots.push_back(spot(item, plan_.length / 2 + item.step));
    return spots;
  }

  // From a pair of the half-length transform's bins to a pair of the real transform's, twice as large, or back.
  std::pair<Complex, Complex> mirror(const Complex& low, const Complex& high, const Item& item) {
    const Complex w = root(item.step, item.exists, 1, (plan_.length + 1) / 2, 2 * plan_.length);
    const Complex even = low + conjugate(high);
    const Complex odd = (low - conjugate(high)) * (plan_.is_inverse ? conjugate(w) : w) *
                        std::complex<double>(0, plan_.is_inverse ? 1 : -1);
    return {even + odd, conjugate(even - odd)};
  }

  Tile untangle(Tile half) {
    const Tile& kept = chip_.keep(std::move(half));
    Tile spectrum{.spots = mirror_spots()};
    const std::vector<Item> work = mirror_items();
    Spots wrapped = spectrum.spots;
    for (size_t i = 0; i < work.size(); ++i)
      if (work[i].step.bounds().low == 0)
        position(wrapped[2 * i + 1]) = remainder(position(wrapped[2 * i + 1]), plan_.length);
    spectrum.values = chip_.read(kept, wrapped);
    for (size_t i = 0; i < work.size(); ++i) {
      const auto [low, high] = mirror(complex(spectrum.values[2 * i]), complex(spectrum.values[2 * i + 1]), work[i]);
      spectrum.values[2 * i] = number(low * 0.5);
      spectrum.values[2 * i + 1] = number(high * 0.5);
    }
    for (Number& middle : std::span(spectrum.values).subspan(2 * work.size()))
      middle = number(conjugate(complex(middle)));
    return spectrum;
  }

  // NumPy ignores the imaginary part of a bin that is its own mirror image.
  Complex real_at_zero(const Number& bin, const Size& k) {
    return {bin.real(), select(chip_.holds(k - 1), bin.imaginary(), zero())};
  }

  Tile tangle() {
    Tile half = new_tile("tangled");
    half.spots = mirror_spots();
    half.values = operand_(half.spots);
    const std::vector<Item> work = mirror_items();
    for (size_t i = 0; i < work.size(); ++i) {
      const Size& k = work[i].step;
      const auto [low, high] =
          mirror(real_at_zero(half.values[2 * i], k), real_at_zero(half.values[2 * i + 1], k), work[i]);
      half.values[2 * i] = number(low);
      half.values[2 * i + 1] = number(high);
      half.spots[2 * i + 1].exists = both(work[i].exists, k - 1);
    }
    for (Number& middle : std::span(half.values).subspan(2 * work.size()))
      middle = number(conjugate(complex(middle)) * 2.0);
    return half;
  }

  Tile odd_forward() {
    Tile whole = passes([&](const Spots& spots) {
      Numbers values = operand_(spots);
      for (Number& value : values) value = number({value.real(), zero()});
      return values;
    });
    Tile kept;
    for (size_t i = 0; i < whole.spots.size(); ++i) {
      const Size exists = both(whole.spots[i].exists, plan_.length / 2 - position(whole.spots[i]));
      if (exists.bounds().high < 0) continue;
      kept.spots.push_back({whole.spots[i].index, exists});
      kept.values.push_back(whole.values[i]);
    }
    return kept;
  }

  Tile odd_inverse() {
    Tile whole = passes([&](Spots spots) {
      std::vector<Size> bins;
      for (Spot& spot : spots) {
        bins.push_back(position(spot));
        position(spot) = min(bins.back(), plan_.length - bins.back());
      }
      Numbers values = operand_(spots);
      for (size_t i = 0; i < values.size(); ++i) {
        const Complex bin = real_at_zero(values[i], bins[i]);
        values[i] = select(chip_.holds(plan_.length / 2 - bins[i]), number(bin), number(conjugate(bin)));
      }
      return values;
    });
    for (Number& value : whole.values) value = {op_.dtype, {value.real()}};
    return whole;
  }

  Chip& chip_;
  const TileOp& op_;
  Plan plan_;
  const Source& operand_;
};

}  // namespace

std::vector<Butterflies> passes_of(const TileOp& transform) {
  const Plan plan(transform);
  std::vector<Butterflies> passes;
  passes.reserve(plan.radices.size());
  for (const int radix : plan.radices) passes.push_back({plan.outer * plan.inner * plan.length / radix, radix});
  return passes;
}

Tile write_transform(Chip& chip, const TileOp& transform, const Source& operand) {
  return TransformWriter(chip, transform, operand).write();
}

}  // namespace ingot::codegen::cuda
