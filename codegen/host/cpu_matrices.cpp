#include "codegen/host/cpu_matrices.h"

#include "codegen/lower/arithmetic.h"

namespace ingot::codegen::host {
namespace {

Number apply(Op op, const std::vector<Number>& operands) {
  return lower_elementwise(op, operands[0].dtype, operands, Processor::Cpu);
}

Number less_product(const Number& x, const Number& a, const Number& b) {
  return apply(Op::Subtract, {x, apply(Op::Multiply, {a, b})});
}

// Zero, if the divisor is. A number over itself is exactly 1, so equal rows cancel.
Number quotient(const Number& x, const Number& divisor) {
  const auto constant = [&](double value) { return make_constant(x.real().builder(), value, x.dtype); };
  Number result = apply(Op::Divide, {x, divisor});
  if (is_complex(x.dtype)) result = select(apply(Op::Equal, {x, divisor}).real(), constant(1), result);
  return select(apply(Op::Equal, {divisor, constant(0)}).real(), constant(0), result);
}

class MatrixWriter {
 public:
  MatrixWriter(const Pack& pack, const TileOp& op, std::span<const PackedTile> operands)
      : pack_(pack), op_(op), operands_(operands) {}

  std::optional<PackedTile> write() const {
    if (op_.op == Op::Lu) return lu();
    if (op_.op == Op::Cholesky) cholesky();
    if (op_.op == Op::LuSolve) lu_solve(op_.node.attributes().options);
    if (op_.op == Op::Substitute) substitute(op_.node.attributes().options);
    return std::nullopt;
  }

 private:
  void count(Expr begin, Expr end, const Pack::Body& body) const {
    builder_.loop("i", begin, end, builder_.integer(1), body);
  }
  void count_rows(bool upwards, const Pack::Body& body) const {
    count(zero_, order_, [&](Expr step) { body(upwards ? order_ - 1 - step : step); });
  }

  Number at(Expr row, Expr column, Expr lane) const { return result_.load(row * width_ + column, lane); }
  void set(Expr row, Expr column, const std::function<Number(Expr lane)>& value) const {
    pack_.for_each_lane([&](Expr lane) { result_.store(row * width_ + column, lane, value(lane)); });
  }

  void swap_rows(Expr k, const PackedTile& pivots) const {
    pack_.for_each_member([&](Expr member) {
      const Expr other = convert(pivots.load(k, member).real(), DType::I64);
      count(zero_, width_, [&](Expr j) {
        const Number upper = at(k, j, member);
        result_.store(k * width_ + j, member, at(other, j, member));
        result_.store(other * width_ + j, member, upper);
      });
    });
  }

  // Of equals the first wins, as in LAPACK.
  void find_pivot(Expr k, const PackedTile& pivots) const {
    const PackedTile largest(builder_, real_dtype(op_.dtype), 1, pack_.lanes());
    count(k, order_, [&](Expr i) {
      pack_.for_each_lane([&](Expr lane) {
        const Number own{largest.dtype(), {pivot_magnitude(at(i, k, lane))}};
        const Number before = largest.load(zero_, lane);
        const Expr wins = equal(i, k) | (own.real() > before.real());
        largest.store(zero_, lane, select(wins, own, before));
        pivots.store(k, lane, select(wins, {DType::I32, {convert(i, DType::I32)}}, pivots.load(k, lane)));
      });
    });
  }

  PackedTile lu() const {
    const PackedTile pivots(builder_, DType::I32, *op_.shape.back().constant(), pack_.lanes());
    count_rows(false, [&](Expr k) {
      find_pivot(k, pivots);
      swap_rows(k, pivots);
      count(k + 1, order_, [&](Expr i) {
        set(i, k, [&](Expr lane) { return quotient(at(i, k, lane), at(k, k, lane)); });
        count(k + 1, order_, [&](Expr j) {
          set(i, j, [&](Expr lane) { return less_product(at(i, j, lane), at(i, k, lane), at(k, j, lane)); });
        });
      });
    });
    return pivots;
  }

  void cholesky() const {
    count_rows(false, [&](Expr k) {
      set(k, k, [&](Expr lane) {
        return cast({real_dtype(op_.dtype), {math("sqrt", {at(k, k, lane).real()})}}, op_.dtype, Processor::Cpu);
      });
      count(k + 1, order_, [&](Expr i) {
        set(k, i, [&](Expr) { return make_constant(builder_, 0.0, op_.dtype); });
        set(i, k, [&](Expr lane) { return quotient(at(i, k, lane), at(k, k, lane)); });
        count(k + 1, i + 1, [&](Expr j) {
          set(i, j, [&](Expr lane) {
            return less_product(at(i, j, lane), at(i, k, lane), apply(Op::Conjugate, {at(j, k, lane)}));
          });
        });
      });
    });
  }

  // With a triangle of the first operand, which is `upper` once it is turned.
  void substitute(const RoutineOptions& options) const {
    const auto factor = [&](Expr row, Expr column, Expr lane) {
      if (options.transposed) std::swap(row, column);
      const Number element = operands_[0].load(row * order_ + column, lane);
      return options.conjugated ? apply(Op::Conjugate, {element}) : element;
    };
    count_rows(options.upper, [&](Expr k) {
      count(zero_, width_, [&](Expr j) {
        if (!options.unit_diagonal) set(k, j, [&](Expr lane) { return quotient(at(k, j, lane), factor(k, k, lane)); });
        count(options.upper ? zero_ : k + 1, options.upper ? k : order_, [&](Expr i) {
          set(i, j, [&](Expr lane) { return less_product(at(i, j, lane), factor(i, k, lane), at(k, j, lane)); });
        });
      });
    });
  }

  void lu_solve(RoutineOptions options) const {
    const auto permute = [&] { count_rows(options.transposed, [&](Expr k) { swap_rows(k, operands_[1]); }); };
    if (!options.transposed) permute();
    for (const bool upper : {false, true}) {
      options.upper = upper;
      options.unit_diagonal = upper == options.transposed;
      substitute(options);
    }
    if (options.transposed) permute();
  }

  const Pack& pack_;
  const TileOp& op_;
  std::span<const PackedTile> operands_;
  const PackedTile& result_ = operands_.back();
  Builder& builder_ = pack_.builder();
  Expr zero_ = builder_.integer(0);
  Expr order_ = builder_.integer(*op_.shape.end()[-2].constant());
  Expr width_ = builder_.integer(*op_.shape.back().constant());
};

}  // namespace

std::optional<PackedTile> write_matrix_routine(const Pack& pack, const TileOp& routine,
                                               std::span<const PackedTile> operands) {
  return MatrixWriter(pack, routine, operands).write();
}

}  // namespace ingot::codegen::host
