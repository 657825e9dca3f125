// What the libraries leave to their callers. The build compiles this to PTX; helpers.h says what each kernel does.
using Index = long long;
using Bits = unsigned long long;

// An element type is passed as its number of parts, and the bytes of each.
struct Type {
  short parts, part_bytes;
};

template <class Real>
struct Complex {
  Real re, im;

  __device__ Complex operator+(Complex z) const { return {re + z.re, im + z.im}; }
  __device__ Complex operator-(Complex z) const { return {re - z.re, im - z.im}; }
  __device__ Complex operator*(Complex z) const { return {re * z.re - im * z.im, re * z.im + im * z.re}; }
  __device__ Complex conjugate() const { return {re, -im}; }
};

// Real elements pass for complex ones.
template <class Real>
struct Elements {
  Real* data;
  int parts;

  __device__ Complex<Real> operator[](Index i) const { return {data[i * parts], parts == 2 ? data[i * 2 + 1] : 0}; }
  __device__ void set(Index i, Complex<Real> z) const {
    data[i * parts] = z.re;
    if (parts == 2) data[i * 2 + 1] = z.im;
  }
  __device__ Elements from(Index first) const { return {data + first * parts, parts}; }
};

// Elements of any type, for kernels that do too little arithmetic for its width to matter.
struct AnyElements {
  const void* data;
  Type type;

  __device__ Complex<double> operator[](Index i) const {
    if (type.part_bytes == 8) return Elements<double>{(double*)data, type.parts}[i];
    const Complex<float> z = Elements<float>{(float*)data, type.parts}[i];
    return {z.re, z.im};
  }
  __device__ void set(Index i, Complex<double> z) const {
    if (type.part_bytes == 8) return Elements<double>{(double*)data, type.parts}.set(i, z);
    Elements<float>{(float*)data, type.parts}.set(i, {(float)z.re, (float)z.im});
  }
};

// The element of a batch of matrices that has this index.
struct Position {
  __device__ Position(Index i, int m, int n) : member(i / m / n), row(i % m), column(i / m % n) {}

  // `triangle` is 1 for the upper, -1 for the lower, and 0 for all of the matrix.
  __device__ bool is_in(int triangle) const { return (column - row) * triangle >= 0; }

  Index member;
  int row, column;
};

// Most kernels have a thread for each of `count` items.
__device__ Index item() { return (Index)blockIdx.x * blockDim.x + threadIdx.x; }

constexpr Bits infinity = 0x7ffull << 52;

// Magnitudes have the order of their bits, with NaN above infinity.
__device__ Bits magnitude(double x) { return __double_as_longlong(x) & ~0ull >> 1; }

// The power of two that brings this magnitude between 1 and 2, or 0 if there is none.
__device__ double scale_of(Bits largest) {
  return largest == 0 || largest >= infinity ? 0 : ldexp(1., ilogb(__longlong_as_double(largest)));
}

// The diagonal of a Hermitian matrix is real, whatever is stored.
__device__ Complex<double> read(AnyElements a, Index i, Position at, int triangle) {
  const Complex<double> z = a[i];
  return {z.re, triangle != 0 && at.row == at.column ? 0 : z.im};
}

// Applies the reflectors from the last to the first, so that each column is free once its own has been used.
template <class Real>
__device__ void multiply_reflectors(Elements<Real> a, Elements<Real> tau, int m, int n, int k) {
  using Number = Complex<Real>;
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32, warps = blockDim.x / 32;
  for (int j = n - 1; j >= 0; --j) {
    const Elements<Real> v = a.from((Index)j * m);
    const Number minus_tau = j < k ? Number{} - tau[j] : Number{};
    for (int column = j + 1 + warp; j < k && column < n; column += warps) {
      const Elements<Real> x = a.from((Index)column * m);  // zero up to row j
      Number dot{};
      for (int i = j + 1 + lane; i < m; i += 32) dot = dot + v[i].conjugate() * x[i];
      for (int distance = 16; distance > 0; distance /= 2)
        dot = dot + Number{__shfl_xor_sync(~0u, dot.re, distance), __shfl_xor_sync(~0u, dot.im, distance)};
      const Number step = minus_tau * dot;
      for (int i = j + 1 + lane; i < m; i += 32) x.set(i, x[i] + step * v[i]);
      if (lane == 0) x.set(j, step);
    }
    __syncthreads();
    for (int i = threadIdx.x; i < m; i += blockDim.x)
      v.set(i, i == j ? Number{1, 0} + minus_tau : i > j && j < k ? minus_tau * v[i] : Number{});
    __syncthreads();
  }
}

// Smith's way, which forms no square that could overflow.
__device__ Complex<double> divide(Complex<double> x, Complex<double> y) {
  const bool is_wide = fabs(y.re) >= fabs(y.im);
  const Complex<double> turn = is_wide ? Complex<double>{1, -y.im / y.re} : Complex<double>{y.re / y.im, -1};
  const Complex<double> z = x * turn;
  const double scale = (y * turn).re;
  return {z.re / scale, z.im / scale};
}

// A warp finds LAPACK's pivot: the first row, from `first` on, with the largest |re| + |im|.
__device__ int find_pivot(AnyElements a, Index column, int first, int n) {
  double largest = -1;
  int row = first;
  const auto consider = [&](double size, int i) {
    if (size < largest || isnan(size) || (size == largest && i > row)) return;
    largest = size;
    row = i;
  };
  for (int i = first + threadIdx.x; i < n; i += 32) consider(fabs(a[column + i].re) + fabs(a[column + i].im), i);
  for (int distance = 16; distance > 0; distance /= 2) {
    const double size = __shfl_xor_sync(~0u, largest, distance);
    consider(size, __shfl_xor_sync(~0u, row, distance));
  }
  return row;
}

extern "C" __global__ void ingot_list_pointers(Index count, Index* table, const char* first, Index step) {
  if (item() < count) table[item()] = (Index)(first + item() * step);
}

extern "C" __global__ void ingot_copy_pivots(Index count, void* to, int to_bytes, const void* from, int from_bytes,
                                             int rows) {
  const Index i = item();
  if (i >= count) return;
  const Index given = from_bytes == 8 ? ((const Index*)from)[i] : ((const int*)from)[i];
  const int row = given < 1 ? 1 : given > rows ? rows : given;
  if (to_bytes == 8)
    ((Index*)to)[i] = row;
  else
    ((int*)to)[i] = row;
}

extern "C" __global__ void ingot_find_nan_pivots(Index count, Type type, int* info, const void* factors, int n) {
  const Index i = item();
  if (i < count && isnan(AnyElements{factors, type}[i * n + i % n].re)) atomicMax(info + i / n, 1);
}

extern "C" __global__ void ingot_measure(Index count, Type type, Bits* largest, const void* a, int m, int n,
                                         int triangle) {
  const Position at(item(), m, n);
  if (item() >= count || !at.is_in(triangle)) return;
  const Complex<double> z = read({a, type}, item(), at, triangle);
  const Bits size = max(magnitude(z.re), magnitude(z.im));
  if (size > ((volatile Bits*)largest)[at.member]) atomicMax(largest + at.member, size);
}

extern "C" __global__ void ingot_normalise(Index count, Type type, void* a, int* info, const Bits* largest, int m,
                                           int n, int triangle) {
  const Position at(item(), m, n);
  if (item() >= count || !at.is_in(triangle)) return;
  const AnyElements elements{a, type};
  const double scale = scale_of(largest[at.member]);
  Complex<double> z = read(elements, item(), at, triangle);
  z = scale == 0 ? Complex<double>{at.row == at.column ? 1. : 0., 0} : Complex<double>{z.re / scale, z.im / scale};
  if (triangle != 0) elements.set((at.member * n + at.row) * n + at.column, z.conjugate());
  elements.set(item(), z);
  if (at.row == 0 && at.column == 0) info[at.member] = 0;
}

extern "C" __global__ void ingot_restore(Index count, Type type, void* values, int* info, const Bits* largest, int n) {
  const Index i = item();
  if (i >= count) return;
  const AnyElements elements{values, type};
  const bool is_finite = largest[i / n] < infinity;
  elements.set(i, {is_finite ? elements[i].re * scale_of(largest[i / n]) : __longlong_as_double(-1), 0});
  if (!is_finite) info[i / n] = 1;
}

extern "C" __global__ void ingot_copy_columns(Index count, Type type, void* to, const void* from, int m, int n,
                                              int is_adjoint) {
  if (item() >= count) return;
  const auto [member, row, column] = Position(item(), m, n);
  const AnyElements square{from, type};
  AnyElements{to, type}.set(item(), is_adjoint ? square[(member * m + row) * m + column].conjugate()
                                               : square[(member * m + column) * m + row]);
}

// A block for each member, and a warp for each column.
extern "C" __global__ void ingot_form_q(Type type, void* a, const void* tau, int m, int n, int k) {
  const Index first = (Index)blockIdx.x * m * n, first_tau = (Index)blockIdx.x * k;
  const int parts = type.parts;
  if (type.part_bytes == 8)
    multiply_reflectors(Elements<double>{(double*)a, parts}.from(first),
                        Elements<double>{(double*)tau, parts}.from(first_tau), m, n, k);
  else
    multiply_reflectors(Elements<float>{(float*)a, parts}.from(first),
                        Elements<float>{(float*)tau, parts}.from(first_tau), m, n, k);
}

// A block for each member.
extern "C" __global__ void ingot_refactor(Type type, void* factors, int* pivots, const void* originals,
                                          const int* zero_pivots, int n) {
  if (zero_pivots[blockIdx.x] == 0) return;
  const AnyElements a{factors, type};
  const auto at = [&](int row, int column) { return ((Index)blockIdx.x * n + column) * n + row; };
  int* const rows = pivots + (Index)blockIdx.x * n;
  for (int i = threadIdx.x; i < n * n; i += blockDim.x) a.set(at(i, 0), AnyElements{originals, type}[at(i, 0)]);
  for (int j = 0; j < n; ++j) {
    __syncthreads();
    if (threadIdx.x < 32) {
      const int row = find_pivot(a, at(0, j), j, n);
      if (threadIdx.x == 0) rows[j] = row + 1;
    }
    __syncthreads();
    for (int column = threadIdx.x; column < n; column += blockDim.x) {
      const Complex<double> displaced = a[at(j, column)];
      a.set(at(j, column), a[at(rows[j] - 1, column)]);
      a.set(at(rows[j] - 1, column), displaced);
    }
    __syncthreads();
    const Complex<double> pivot = a[at(j, j)];
    if (pivot.re == 0 && pivot.im == 0) continue;
    for (int i = j + 1 + threadIdx.x; i < n; i += blockDim.x) {
      const Complex<double> multiplier = divide(a[at(i, j)], pivot);
      a.set(at(i, j), multiplier);
      for (int column = j + 1; column < n; ++column)
        a.set(at(i, column), a[at(i, column)] - multiplier * a[at(j, column)]);
    }
  }
}
