// LAPACK's matrices are column-major, so it sees a dense matrix as its transpose.
#include "passes/fuse/calls.h"

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>

#include "ir/build.h"
#include "passes/fuse/settle.h"

namespace ingot {
namespace {

constexpr size_t most_transformed_axes = 3;

Shape batch_shape(Value matrices) { return {matrices.shape().begin(), matrices.shape().end() - 2}; }
const Size& rows(Value matrices) { return matrices.shape()[matrices.rank() - 2]; }
const Size& columns(Value matrices) { return matrices.shape().back(); }

Shape batch_of(Value matrices, const Shape& each) {
  Shape shape = batch_shape(matrices);
  shape.insert(shape.end(), each.begin(), each.end());
  return shape;
}

Type info_type(Value matrices) { return {DType::I32, batch_shape(matrices)}; }
Value zeros_like(Value like, Shape shape) { return zeros(like.graph(), {like.dtype(), std::move(shape)}); }

Value with_corner(Value x, Value part) { return update(x, part, Index(x.rank(), 0), Index(x.rank(), 1)); }

// NaN for the members whose `info` is not zero.
Value unless_failed(Value x, Value info) {
  Shape shape = info.shape();
  shape.resize(x.rank(), 1);
  const Value succeeded = elementwise(Op::Equal, {info, constant_like(info, Integer{0})});
  return where(broadcast(reshape(succeeded, shape), x.shape()), x,
               constant_like(x, std::numeric_limits<double>::quiet_NaN()));
}

// `a` where `flag` is 1 and `b` where it is 0. Only the one that is chosen need have the shape.
Value either(const Size& flag, Value a, Value b, const Shape& shape) {
  if (flag.constant()) return reshape(flag == 1 ? a : b, shape);
  const auto if_set = [&](Value x, const Size& is_set) {
    Shape window = shape;
    window.back() = window.back() * is_set;
    return corner(x, window);
  };
  return with_corner(with_corner(zeros_like(a, shape), if_set(a, flag)), if_set(b, 1 - flag));
}

// The matrix that a whole batch repeats, or null.
Value repeated(Value x, int own_axes) {
  if (x.op() != Op::Broadcast || x[0].rank() < own_axes) return {};
  const Shape own(x.shape().end() - own_axes, x.shape().end());
  return product(x[0].shape()) == product(own) && std::equal(own.rbegin(), own.rend(), x[0].shape().rbegin()) ? x[0]
                                                                                                              : Value();
}

// The sizes for right-hand sides that all have one matrix: column-major, they are the columns of one wide matrix.
std::vector<Size> side_by_side(Value sides) { return {1, rows(sides), product(batch_shape(sides)) * columns(sides)}; }

// z[-k] along these axes.
Value mirrored(Value z, std::span<const int> axes) {
  for (const int axis : axes) {
    Index starts(z.rank(), 0);
    Index steps(z.rank(), 1);
    Shape rest = z.shape();
    starts[axis] = rest[axis] = rest[axis] - 1;
    steps[axis] = -1;
    const Value reversed = slice(z, starts, steps, rest);
    starts[axis] = 1;
    z = update(z, reversed, starts, Index(z.rank(), 1));
  }
  return z;
}

// NumPy's inverse sees only the Hermitian part of the two planes that are their own mirror images. What a library makes
// of the rest is undefined.
Value hermitian(Value z, const std::vector<int>& axes, const Size& length) {
  const int last = axes.back();
  if (axes.size() == 1) return where(is_real_bin(z, last, length), cast(elementwise(Op::Real, {z}), z.dtype()), z);
  Value fixed = z;
  for (const auto& [bin, count] : {std::pair<Size, Size>(0, 1), {floor_divide(length, 2), 1 - remainder(length, 2)}}) {
    Index starts(z.rank(), 0);
    Shape shape = z.shape();
    starts[last] = bin;
    shape[last] = count;
    const Value plane = slice(z, starts, Index(z.rank(), 1), shape);
    const Value image = elementwise(Op::Conjugate, {mirrored(plane, std::span(axes).first(axes.size() - 1))});
    fixed = update(fixed, (plane + image) * constant_like(z, 0.5), starts, Index(z.rank(), 1));
  }
  return fixed;
}

// Whether the axes follow each other, with a batch on one side at most.
bool suits_plan(const Shape& shape, const std::vector<int>& axes) {
  const auto is_gap = [](int a, int b) { return b != a + 1; };
  return std::ranges::adjacent_find(axes, is_gap) == axes.end() &&
         (product(std::span(shape).first(axes[0])) == 1 || product(std::span(shape).subspan(axes.back() + 1)) == 1);
}

}  // namespace

Obstacle obstacle_of(Value call) {
  return {static_cast<Obstacle::Kind>(call.attributes().parameter), call.attributes().size};
}

std::vector<Value> CallBuilder::lower(Value node, const std::vector<Value>& operands, const Obstacle& obstacle) {
  obstacle_ = obstacle;
  const Attributes& attributes = node.attributes();
  switch (node.op()) {
    case Op::Lu: return lu(operands[0]);
    case Op::LuSolve: return {lu_solve(operands[0], operands[1], operands[2], attributes.options)};
    case Op::Substitute: return {substitute(operands[0], operands[1], attributes.options)};
    case Op::Cholesky: return {cholesky(operands[0])};
    case Op::Argsort: return {argsort(node, operands[0])};
    case Op::Qr: return qr(node, operands[0]);
    case Op::Eigh: return eigh(node, operands[0]);
    case Op::Svd: return svd(node, operands[0]);
    default: return {transform(node.op(), operands[0], attributes.axes, node.shape()[attributes.axes.back()])};
  }
}

Value CallBuilder::copy(Value x) { return x.graph().add({Op::Copy, {x}, x.type(), {.parameter = ++copies_}}); }

Value CallBuilder::add_call(std::vector<Value> operands, Type type, Attributes attributes) const {
  attributes.parameter = static_cast<int>(obstacle_.kind);
  attributes.size = obstacle_.size;
  Graph& graph = operands[0].graph();
  return graph.add({Op::Call, std::move(operands), std::move(type), std::move(attributes)});
}

Value CallBuilder::lapack(Routine routine, std::vector<Value> operands, RoutineOptions options, std::vector<Type> parts,
                          std::vector<Size> sizes) const {
  const Value a = operands[0];
  if (sizes.empty()) sizes = {product(batch_shape(a)), columns(a), rows(a)};
  return add_call(std::move(operands), a.type(),
                  {.options = options, .routine = routine, .sizes = std::move(sizes), .parts = std::move(parts)});
}

// Its second result is the sort's scratch memory.
Value CallBuilder::argsort(Value node, Value keys) const {
  const Size count = product(std::span(keys.shape()).first(keys.rank() - 1));
  return add_call({keys}, node.type(),
                  {.routine = Routine::Argsort, .sizes = {count, keys.shape().back()}, .parts = {node.type()}});
}

Value CallBuilder::transform(Op op, Value x, std::vector<int> axes, const Size& length) {
  const bool is_real = op == Op::Rfft || op == Op::Irfft;
  std::sort(axes.begin(), axes.end() - (is_real ? 1 : 0));
  if (axes.size() > most_transformed_axes) {
    const std::vector<int> others(axes.begin(), axes.end() - most_transformed_axes);
    axes.erase(axes.begin(), axes.end() - most_transformed_axes);
    if (op == Op::Irfft) return transform(op, transform(Op::Ifft, x, others, 0), axes, length);
    return transform(op == Op::Ifft ? op : Op::Fft, transform(op, x, axes, length), others, 0);
  }
  if (!suits_plan(x.shape(), axes)) {
    std::vector<int> order;
    for (int axis = 0; axis < x.rank(); ++axis)
      if (std::ranges::count(axes, axis) == 0) order.push_back(axis);
    order.insert(order.end(), axes.begin(), axes.end());
    std::iota(axes.begin(), axes.end(), x.rank() - static_cast<int>(axes.size()));
    return undo_transpose(transform(op, transpose(x, order), axes, length), order);
  }
  const Type result = ingot::transform(op, x, axes, length).type();
  const std::span signal(op == Op::Irfft ? result.shape : x.shape());
  std::vector sizes{product(signal.first(axes[0]))};
  for (const int axis : axes) sizes.push_back(signal[axis]);
  sizes.push_back(product(signal.subspan(axes.back() + 1)));
  const auto routine = static_cast<Routine>(static_cast<int>(op) - static_cast<int>(Op::Fft));
  return add_call({op == Op::Irfft ? copy(hermitian(x, axes, length)) : x}, result,
                  {.routine = routine, .sizes = std::move(sizes)});
}

std::vector<Value> CallBuilder::lu(Value a) {
  const Value call =
      lapack(Routine::Getrf, {copy(swapped(a))}, {}, {{DType::I32, batch_of(a, {min(rows(a), columns(a))})}});
  return {swapped(call), part(call, 1) - constant(a.graph(), Integer{1}, DType::I32)};
}

Value CallBuilder::lu_solve(Value factors, Value pivots, Value sides, RoutineOptions options) {
  std::vector<Size> sizes;
  if (repeated(factors, 2) && repeated(pivots, 1)) {
    factors = repeated(factors, 2);
    pivots = repeated(pivots, 1);
    sizes = side_by_side(sides);
  }
  const Value one = constant_like(pivots, Integer{1});
  const bool is_from_call = pivots.op() == Op::Subtract && pivots[0].op() == Op::Part && pivots[0][0].op() == Op::Call;
  return swapped(lapack(Routine::Getrs,
                        {copy(swapped(sides)), swapped(factors), is_from_call ? pivots[0] : pivots + one}, options, {},
                        sizes));
}

// A X = B is X^T A^T = B^T, which needs neither of them transposed.
Value CallBuilder::substitute(Value a, Value sides, RoutineOptions options) {
  const bool is_repeated = a.rank() > 2 && repeated(a, 2);
  if (is_repeated) a = repeated(a, 2);
  options.on_the_right = !is_repeated && columns(sides) != 1;
  options.upper = !options.upper;
  options.transposed = !options.on_the_right;

  const Value plain = a.op() == Op::Conjugate ? a[0] : a;
  if (is_swap(plain)) {
    const Value stored = plain[0].op() == Op::Conjugate && plain == a ? plain[0][0] : plain[0];
    const bool is_conjugated = plain != a || stored != plain[0];
    if (options.on_the_right || !is_conjugated) {
      a = stored;
      options.upper = !options.upper;
      options.transposed = !options.transposed;
      options.conjugated = is_conjugated;
    }
  }
  if (options.on_the_right) return lapack(Routine::Trsm, {copy(sides), a}, options);
  return swapped(lapack(Routine::Trsm, {copy(swapped(sides)), a}, options, {},
                        is_repeated ? side_by_side(sides) : std::vector<Size>()));
}

Value CallBuilder::cholesky(Value a) {
  const Value call = lapack(Routine::Potrf, {copy(a)}, {.upper = true}, {info_type(a)});
  return triangle(unless_failed(call, part(call, 1)), false);
}

std::vector<Value> CallBuilder::qr(Value node, Value a) {
  const Size least = min(rows(a), columns(a));
  const Value reflectors = lapack(Routine::Geqrf, {copy(swapped(a))}, {}, {{a.dtype(), batch_of(a, {least})}});
  const Value start = with_corner(zeros_like(a, batch_of(a, {columns(node), rows(a)})),
                                  corner(reflectors, batch_of(a, {least, rows(a)})));
  const Value q = lapack(Routine::Ungqr, {copy(start), part(reflectors, 1)}, {}, {},
                         {product(batch_shape(a)), rows(a), columns(node), least});
  return {swapped(q), triangle(corner(swapped(reflectors), node.attributes().parts[0].shape), true)};
}

// The transpose of a Hermitian matrix is its conjugate, and so are its eigenvectors.
std::vector<Value> CallBuilder::eigh(Value node, Value a) {
  const bool wants_vectors = node.attributes().options.vectors;
  const Value call =
      lapack(Routine::Heev, {copy(a)}, {.upper = true, .vectors = wants_vectors}, {node.type(), info_type(a)});
  return {unless_failed(part(call, 1), part(call, 2)), conjugate(swapped(call))};
}

// The library takes only tall matrices, so it gets the transpose of a wide one, and its U and Vh change places.
std::vector<Value> CallBuilder::svd(Value node, Value a) {
  const RoutineOptions& options = node.attributes().options;
  const Size is_tall = is_negative(columns(a) - rows(a));
  const Size least = min(rows(a), columns(a));
  const Size most = max(rows(a), columns(a));
  std::vector parts{node.type(), info_type(a)};
  if (options.vectors) {
    parts.push_back({a.dtype(), batch_of(a, {options.full_matrices ? most : least, most})});
    parts.push_back({a.dtype(), batch_of(a, {least, least})});
  }
  const Value call =
      lapack(Routine::Gesvd, {copy(either(is_tall, swapped(a), a, batch_of(a, {least, most})))}, options, parts);
  const Value values = unless_failed(part(call, 1), part(call, 2));
  if (!options.vectors) return {values};
  return {values, either(is_tall, swapped(part(call, 3)), part(call, 4), node.attributes().parts[0].shape),
          either(is_tall, swapped(part(call, 4)), part(call, 3), node.attributes().parts[1].shape)};
}

std::string call_name(Value call) {
  const Routine routine = call.attributes().routine;
  const bool is_on_gpu = call.place() == Place::Device;
  const bool is_wide = is_double(call.dtype());
  const auto number = static_cast<size_t>(routine);
  if (routine == Routine::Argsort) return "argsort";
  if (!works_in_place(routine)) {
    constexpr std::array singles{"C2C", "C2C", "R2C", "C2R"}, doubles{"Z2Z", "Z2Z", "D2Z", "Z2D"},
        fftw{"", "", "_r2c", "_c2r"};
    return is_on_gpu ? text("cufftExec{}", (is_wide ? doubles : singles)[number])
                     : text("fftw{}_execute_dft{}", is_wide ? "" : "f", fftw[number]);
  }
  constexpr std::array names{"getrf", "getrs", "potrf", "trsm", "geqrf", "ungqr", "heevd", "gesvd"};
  std::string name = names[number - static_cast<size_t>(Routine::Getrf)];
  if (!is_complex(call.dtype()) && routine == Routine::Ungqr) name = "orgqr";
  if (!is_complex(call.dtype()) && routine == Routine::Heev) name = "syevd";
  if (!is_on_gpu && routine == Routine::Gesvd) name = "gesdd";
  const size_t letter = (is_complex(call.dtype()) ? 2 : 0) + (is_wide ? 1 : 0);
  if (!is_on_gpu) return "sdcz"[letter] + name;
  return text("{}{}{}", routine == Routine::Trsm ? "cublas" : "cusolverDn", "SDCZ"[letter], name);
}

}  // namespace ingot
