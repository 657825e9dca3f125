#include "codegen/cuda/tiles/matrices.h"

#include <algorithm>
#include <ranges>

#include "codegen/lower/arithmetic.h"

namespace ingot::codegen::cuda {
namespace {

// A thread's part of a matrix: by slot, then by column.
using Rows = std::vector<Numbers>;

Number negated(Number x) {
  for (Expr& part : x.parts) part = -part;
  return x;
}

Number conjugated(Number x) {
  if (is_complex(x.dtype)) x.parts[1] = -x.parts[1];
  return x;
}

Number like(const Number& x, double value) { return make_constant(x.real().builder(), value, x.dtype); }
Expr is_zero(const Number& x) { return ~cast(x, DType::Bool, Processor::Gpu).real(); }

// Zero for zero. Divisions are slow to run and to compile, so a complex number takes two, not a quotient's three.
Number reciprocal(const Number& x) {
  const Expr one = like(x, 1).real();
  if (!is_complex(x.dtype)) return select(is_zero(x), like(x, 0), {x.dtype, {one / x.real()}});
  const Expr is_flat = math("fabs", {x.real()}) >= math("fabs", {x.imaginary()});
  const Expr larger = select(is_flat, x.real(), x.imaginary());
  const Expr smaller = select(is_flat, x.imaginary(), x.real());
  const Expr ratio = smaller / larger;
  const Expr major = one / (larger + smaller * ratio);
  const Expr minor = ratio * major;
  return select(is_zero(x), like(x, 0), {x.dtype, {select(is_flat, major, minor), -select(is_flat, minor, major)}});
}

// Division by one number many times. A number over itself is exactly 1, so equal rows cancel.
class Divisor {
 public:
  explicit Divisor(const Number& value) : value_(value), reciprocal_(reciprocal(value)) {}

  Divisor of_lane(Chip& chip, Expr lane) const {
    Divisor theirs = *this;
    theirs.value_ = chip.shuffle(value_, lane);
    theirs.reciprocal_ = chip.shuffle(reciprocal_, lane);
    return theirs;
  }

  // Zero, if the divisor is.
  Number divide(const Number& x) const {
    const Number rough = lower_elementwise(Op::Multiply, x.dtype, Numbers{x, reciprocal_}, Processor::Gpu);
    if (!is_complex(x.dtype)) return multiply_add(multiply_add(negated(rough), value_, x), reciprocal_, rough);
    return select(equal(x.real(), value_.real()) & equal(x.imaginary(), value_.imaginary()) & ~is_zero(value_),
                  like(x, 1), rough);
  }

 private:
  Number value_, reciprocal_;
};

// Where a row is after rows `k` and `pivot` have changed places.
Expr after_swap(Expr position, int k, Expr pivot) {
  return select(equal(position, k), pivot, select(equal(position, pivot), k, position));
}

// Swaps row k with the later one that `pivot` names. Selections keep all of them in registers.
void swap_rows(Rows& rows, int k, Expr pivot, int first) {
  for (int i = first; i < std::ssize(rows); ++i) {
    for (size_t j = 0; j < rows[i].size() && i != k; ++j) {
      const Number upper = rows[k][j];
      rows[k][j] = select(equal(pivot, i), rows[i][j], upper);
      rows[i][j] = select(equal(pivot, i), upper, rows[i][j]);
    }
  }
}

// Which rows and columns of a matrix a thread has. Each is a spot with one index.
struct Deal {
  Spots rows, columns;
  int lanes;  // over which the rows are spread
};

class MatrixWriter {
 public:
  MatrixWriter(Chip& chip, const TileOp& op, std::span<const Source> operands)
      : chip_(chip), op_(op), operands_(operands) {}

  std::vector<Tile> write() {
    const RoutineOptions& options = op_.node.attributes().options;
    if (op_.op == Op::Lu) return lanes_ == 1 ? lu_in_one_lane() : lu_across_lanes();
    if (op_.op == Op::Cholesky) return {cholesky()};
    if (op_.op == Op::LuSolve) return {lu_solve(options)};
    const Deal deal = deal_for_solve();
    return {tile(deal, substitute(deal, fetch(operands_[1], deal), options))};
  }

 private:
  static Spots all_of(int64_t count) { return dealt(count, {}); }
  Deal by_rows() const { return {dealt(order_, chip_.geometry()), all_of(width_), lanes_}; }

  // A lane with whole columns exchanges next to nothing, which for more than a few makes up for idle lanes.
  Deal deal_for_solve() const {
    constexpr int many_columns = 8;
    return width_ >= std::min(lanes_, many_columns) ? Deal{all_of(order_), dealt(width_, chip_.geometry()), 1}
                                                    : by_rows();
  }

  Spot spot(const Spot& row, const Spot& column) const {
    Index index(op_.shape.size() - 2, 0);
    index.insert(index.end(), {row.index[0], column.index[0]});
    return {index, both(row.exists, column.exists)};
  }

  Spots spots(const Deal& deal) const {
    Spots all;
    for (const Spot& row : deal.rows)
      for (const Spot& column : deal.columns) all.push_back(spot(row, column));
    return all;
  }

  Rows fetch(const Source& source, const Deal& deal) const {
    const Numbers values = source(spots(deal));
    Rows rows(deal.rows.size());
    for (size_t i = 0; i < values.size(); ++i) rows[i / deal.columns.size()].push_back(values[i]);
    return rows;
  }

  Tile tile(const Deal& deal, const Rows& rows) const {
    Tile tile{chip_.new_name("matrix"), op_.shape, spots(deal)};
    for (const Numbers& row : rows) tile.values.insert(tile.values.end(), row.begin(), row.end());
    return tile;
  }

  // Every lane has all of them.
  Spots pivot_spots() const {
    Spots all = all_of(order_);
    for (Spot& each : all) each.index.insert(each.index.begin(), op_.shape.size() - 2, 0);
    return all;
  }

  Expr integer(int value) const { return chip_.builder().integer(value, DType::I32); }
  Expr number_of(const Spot& row) const { return convert(chip_.size(row.index[0]), DType::I32); }
  Number from_owner(const Deal& deal, const Number& x, int row) const {
    return deal.lanes == 1 ? x : chip_.shuffle(x, integer(row % deal.lanes));
  }

  Deal moved_to(Deal deal, const std::vector<Expr>& positions) const {
    for (size_t slot = 0; slot < positions.size(); ++slot)
      deal.rows[slot].index = {chip_.bind(positions[slot], order_)};
    return deal;
  }

  std::vector<Tile> lu_in_one_lane() const {
    const Deal deal = by_rows();
    Rows a = fetch(operands_[0], deal);
    Tile pivots{.spots = pivot_spots()};
    for (int k = 0; k < order_; ++k) {
      Expr pivot = integer(k);
      Expr largest = pivot_magnitude(a[k][k]);
      for (int i = k + 1; i < order_; ++i) {
        const Expr is_larger = pivot_magnitude(a[i][k]) > largest;
        pivot = select(is_larger, i, pivot);
        largest = select(is_larger, pivot_magnitude(a[i][k]), largest);
      }
      pivots.values.push_back({DType::I32, {pivot.named("pivot")}});
      swap_rows(a, k, pivot, k);
      const Divisor divisor(a[k][k]);
      for (int i = k + 1; i < order_; ++i) {
        a[i][k] = divisor.divide(a[i][k]);
        for (int j = k + 1; j < order_; ++j) a[i][j] = multiply_add(negated(a[i][k]), a[k][j], a[i][j]);
      }
    }
    return {tile(deal, a), pivots};
  }

  // The position of the pivot for column k, and the lane that has that row. Of equals the first wins, as in LAPACK.
  std::pair<Expr, Expr> find_pivot(const Deal& deal, const Rows& a, const std::vector<Expr>& positions, int k) const {
    constexpr int last_position = 2 * warp_size - 1;
    std::vector<Expr> keys;
    Expr best;
    for (size_t slot = 0; slot < a.size(); ++slot) {
      keys.push_back(select(chip_.holds(deal.rows[slot].exists) & (positions[slot] >= k),
                            bitcast(pivot_magnitude(a[slot][k])) + 1, 0));
      best = best ? maximum(best, keys.back()) : keys.back();
    }
    best = chip_.greatest(best);
    Expr first = integer(0);
    for (size_t slot = 0; slot < a.size(); ++slot)
      first = maximum(first, select(equal(keys[slot], best), last_position - positions[slot], 0));
    const Expr winner =
        convert(chip_.greatest(convert(first * warp_size + number_of(deal.rows[0]), DType::U32)), DType::I32);
    return {(last_position - (winner >> 5)).named("pivot"), winner & (warp_size - 1)};
  }

  // Rows never move. Each only keeps track of where it would be.
  std::vector<Tile> lu_across_lanes() const {
    const Deal deal = by_rows();
    Rows a = fetch(operands_[0], deal);
    std::vector<Expr> positions;
    for (const Spot& row : deal.rows) positions.push_back(number_of(row));
    Tile pivots{.spots = pivot_spots()};
    for (int k = 0; k + 1 < order_; ++k) {
      const auto [pivot, owner] = find_pivot(deal, a, positions, k);
      pivots.values.push_back({DType::I32, {pivot}});
      Numbers top(order_);
      for (int j = k; j < order_; ++j) {
        top[j] = a[0][j];
        for (size_t slot = 1; slot < a.size(); ++slot)
          top[j] = select(equal(positions[slot], pivot), a[slot][j], top[j]);
        top[j] = chip_.shuffle(top[j], owner);
      }
      const Divisor divisor(top[k]);
      for (size_t slot = 0; slot < a.size(); ++slot) {
        positions[slot] = after_swap(positions[slot], k, pivot);
        const Expr is_below = positions[slot] > k;
        a[slot][k] = select(is_below, divisor.divide(a[slot][k]), a[slot][k]);
        const Number factor = negated(select(is_below, a[slot][k], like(top[k], 0)));
        for (int j = k + 1; j < order_; ++j) a[slot][j] = multiply_add(factor, top[j], a[slot][j]);
      }
    }
    pivots.values.push_back({DType::I32, {integer(order_ - 1)}});
    return {tile(moved_to(deal, positions), a), pivots};
  }

  Tile cholesky() const {
    const Deal deal = by_rows();
    Rows a = fetch(operands_[0], deal);
    for (int k = 0; k < order_; ++k) {
      const Number square = from_owner(deal, {real_dtype(op_.dtype), {a[k / lanes_][k].real()}}, k);
      const Number root{square.dtype, {math("sqrt", square.parts)}};
      const Divisor divisor(root);
      for (size_t slot = 0; slot < a.size(); ++slot) {
        const Size& row = deal.rows[slot].index[0];
        Number below = a[slot][k];
        for (Expr& part : below.parts) part = divisor.divide({root.dtype, {part}}).real();
        a[slot][k] = select(chip_.holds(row - k - 1), below,
                            select(chip_.holds(row - k), cast(root, op_.dtype, Processor::Gpu), like(below, 0)));
      }
      for (int j = k + 1; j < order_; ++j) {
        const Number factor = negated(conjugated(from_owner(deal, a[j / lanes_][k], j)));
        for (size_t slot = j / lanes_; slot < a.size(); ++slot)
          a[slot][j] = multiply_add(a[slot][k], factor, a[slot][j]);
      }
    }
    return tile(deal, a);
  }

  // Elements of the first operand, as the options turn it.
  Numbers elements(Spots spots, const RoutineOptions& options) const {
    for (Spot& each : spots)
      if (options.transposed) std::swap(each.index.end()[-1], each.index.end()[-2]);
    Numbers values = operands_[0](spots);
    for (Number& value : values)
      if (options.conjugated) value = conjugated(value);
    return values;
  }

  // Solves with a triangle of the first operand, which is `upper` once it is turned. It goes a few columns at a time:
  // their accesses can be wide, and their terms are summed apart from the right-hand side, which would round each of
  // them.
  Rows substitute(const Deal& deal, Rows b, const RoutineOptions& options) const {
    constexpr int columns_at_once = 4;
    const Spots columns = all_of(order_);
    Spots diagonal;
    for (const Spot& row : by_rows().rows) diagonal.push_back(spot(row, row));
    std::vector<Divisor> divisors;
    if (!options.unit_diagonal)
      for (const Number& element : elements(diagonal, options)) divisors.emplace_back(element);
    const bool has_whole_columns = deal.lanes == 1;
    const auto solved = [&](size_t slot, const Number& x) {
      return divisors.empty() || has_whole_columns ? x : divisors[slot].divide(x);
    };

    const int blocks = (order_ + columns_at_once - 1) / columns_at_once;
    for (int step = 0; step < blocks; ++step) {
      const int first = (options.upper ? blocks - 1 - step : step) * columns_at_once;
      const int last = std::min(first + columns_at_once, order_) - 1;
      // The slots with a row on the triangle's side of the diagonal.
      const size_t begin = options.upper ? 0 : first / deal.lanes;
      const size_t end = options.upper ? last / deal.lanes + 1 : b.size();
      const Rows block =
          fetch([&](const Spots& spots) { return elements(spots, options); },
                {{deal.rows.data() + begin, deal.rows.data() + end}, {&columns[first], &columns[last] + 1}});
      std::vector<Divisor> borrowed;
      for (int k = first; k <= last && has_whole_columns && !divisors.empty(); ++k)
        borrowed.push_back(lanes_ == 1 ? divisors[k] : divisors[k / lanes_].of_lane(chip_, integer(k % lanes_)));
      for (size_t j = 0; j < b[0].size(); ++j) {
        std::vector<std::pair<int, Number>> known;
        const auto remainder_of = [&](size_t slot) {
          const Size& row = deal.rows[slot].index[0];
          Number sum = like(b[slot][j], 0);
          for (const auto& [k, x] : known)
            sum = select(chip_.holds(options.upper ? k - 1 - row : row - k - 1),
                         multiply_add(block[slot - begin][k - first], x, sum), sum);
          return lower_elementwise(Op::Subtract, op_.dtype, Numbers{b[slot][j], sum}, Processor::Gpu);
        };
        for (int i = first; i <= last; ++i) {
          const int k = options.upper ? first + last - i : i;
          const Number x = from_owner(deal, solved(k / deal.lanes, remainder_of(k / deal.lanes)), k);
          known.emplace_back(k, borrowed.empty() ? x : borrowed[k - first].divide(x));
        }
        for (size_t slot = begin; slot < end; ++slot) b[slot][j] = remainder_of(slot);
        for (const auto& [k, x] : known)
          if (has_whole_columns) b[k][j] = x;
      }
    }
    for (size_t slot = 0; slot < b.size(); ++slot)
      for (Number& x : b[slot]) x = solved(slot, x);
    return b;
  }

  // The thread's rows, each where the pivots send it.
  Deal permuted(const Numbers& pivots) const {
    const Deal deal = by_rows();
    std::vector<Expr> positions;
    for (const Spot& row : deal.rows) {
      positions.push_back(number_of(row));
      for (int k = 0; k < order_; ++k) positions.back() = after_swap(positions.back(), k, pivots[k].real());
    }
    return moved_to(deal, positions);
  }

  Rows exchange(const Deal& from, const Rows& rows, const Deal& to) const {
    const Tile& kept = chip_.keep(tile(from, rows));
    return fetch([&](const Spots& spots) { return chip_.read(kept, spots); }, to);
  }

  Tile lu_solve(RoutineOptions options) const {
    const Deal deal = deal_for_solve();
    const Numbers pivots = operands_[1](pivot_spots());
    // Only a factorisation's own pivots are sure to name later rows.
    const auto swap = [&](Rows& rows, int k) {
      swap_rows(rows, k, pivots[k].real(), op_.node[1].op() == Op::Part ? k : 0);
    };
    Rows b;
    if (options.transposed || lanes_ == 1)
      b = fetch(operands_[2], deal);
    else
      b = exchange(permuted(pivots), fetch(operands_[2], by_rows()), deal);
    for (int k = 0; k < order_ && !options.transposed && lanes_ == 1; ++k) swap(b, k);

    for (const bool upper : {false, true}) {
      options.upper = upper;
      options.unit_diagonal = upper == options.transposed;
      b = substitute(deal, std::move(b), options);
    }
    if (options.transposed && lanes_ > 1) return tile(by_rows(), exchange(deal, b, permuted(pivots)));
    for (int k = order_ - 1; k >= 0 && options.transposed; --k) swap(b, k);
    return tile(deal, b);
  }

  Chip& chip_;
  const TileOp& op_;
  std::span<const Source> operands_;
  int lanes_ = chip_.geometry().lanes;
  int order_ = static_cast<int>(*op_.shape.end()[-2].constant());
  int width_ = static_cast<int>(*op_.shape.back().constant());
};

}  // namespace

Number multiply_add(const Number& a, const Number& b, const Number& c) {
  const auto fused = [](Expr x, Expr y, Expr z) { return math("fma", {x, y, z}); };
  if (!is_complex(a.dtype)) return {a.dtype, {fused(a.real(), b.real(), c.real())}};
  return {a.dtype,
          {fused(-a.imaginary(), b.imaginary(), fused(a.real(), b.real(), c.real())),
           fused(a.imaginary(), b.real(), fused(a.real(), b.imaginary(), c.imaginary()))}};
}

std::vector<Tile> write_matrix_routine(Chip& chip, const TileOp& routine, std::span<const Source> operands) {
  return MatrixWriter(chip, routine, operands).write();
}

}  // namespace ingot::codegen::cuda
