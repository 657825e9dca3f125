// The expected texts are NumPy's.
#include "compiler/files/array_text.h"

#include <catch2/catch_test_macros.hpp>
#include <limits>

namespace ingot::files_test {
namespace {

using enum DType;
using Complex = std::complex<double>;

constexpr double inf = std::numeric_limits<double>::infinity();
constexpr double nan = std::numeric_limits<double>::quiet_NaN();

// Without values, the elements count up from zero.
std::string shown(DType dtype, std::vector<int64_t> shape, const std::vector<Complex>& values = {}) {
  Array array = Array::zeros(dtype, std::move(shape));
  for (int64_t i = 0; i < array.count(); ++i) array.set(i, values.empty() ? Complex(i) : values.at(i));
  return format_array(array);
}

TEST_CASE("an array of rank 0 prints as a scalar", "[files]") {
  CHECK(shown(Bool, {}, {1}) == "True");
  CHECK(shown(I8, {}, {-3}) == "-3");
  CHECK(shown(F32, {}, {0.1}) == "0.1");
  CHECK(shown(F64, {}, {-0.0}) == "-0.0");
  CHECK(shown(F32, {}, {1000000.0}) == "1e+06");
  CHECK(shown(F64, {}, {1000000000000000.0}) == "1000000000000000.0");
  CHECK(shown(F64, {}, {1e+16}) == "1e+16");
  CHECK(shown(F64, {}, {1.5e-05}) == "1.5e-05");
  CHECK(shown(F16, {}, {0.1}) == "0.1");
  CHECK(shown(F16, {}, {0.015625}) == "0.01563");
  CHECK(shown(F64, {}, {nan}) == "nan");
  CHECK(shown(C64, {}, {Complex(0.0, 2.0)}) == "2j");
  CHECK(shown(C128, {}, {Complex(1.5, -1e+20)}) == "(1.5-1e+20j)");
}

TEST_CASE("the elements of an array print in one width and notation", "[files]") {
  CHECK(shown(Bool, {2}, {1, 1}) == "[ True  True]");
  CHECK(shown(I32, {2}, {-10, 2}) == "[-10   2]");
  CHECK(shown(F64, {3}, {1, -2.5, 0.125}) == "[ 1.    -2.5    0.125]");
  CHECK(shown(F64, {2}, {0.123456789, 2}) == "[0.12345679 2.        ]");
  CHECK(shown(F32, {2}, {0.1, 100}) == "[  0.1 100. ]");
  CHECK(shown(F64, {2}, {1, 1001}) == "[1.000e+00 1.001e+03]");
  CHECK(shown(F64, {2}, {1e-05, 1.5e+100}) == "[1.0e-005 1.5e+100]");
  CHECK(shown(F32, {2}, {1e-05, 1.2345678}) == "[9.9999997e-06 1.2345678e+00]");
  CHECK(shown(F16, {2}, {1000, 2000}) == "[1.e+03 2.e+03]");
  CHECK(shown(F64, {3}, {nan, -inf, 1}) == "[ nan -inf   1.]");
  CHECK(shown(C128, {2}, {Complex(1.0, 2.5), Complex(-0.25, -3.0)}) == "[ 1.  +2.5j -0.25-3.j ]");
  CHECK(shown(C64, {2}, {Complex(nan, inf), Complex(0.0, 1.0)}) == "[nan+infj  0. +1.j]");
  CHECK(shown(BF16, {2}, {1.5, 2}) == "[1.5 2. ]");
}

TEST_CASE("long arrays are wrapped, and large ones summarised", "[files]") {
  CHECK(shown(I32, {2, 0}) == "[]");
  CHECK(shown(I32, {2, 2, 2}) ==
        "[[[0 1]\n"
        "  [2 3]]\n"
        "\n"
        " [[4 5]\n"
        "  [6 7]]]");
  CHECK(shown(I32, {30}) ==
        "[ 0  1  2  3  4  5  6  7  8  9 10 11 12 13 14 15 16 17 18 19 20 21 22 23\n"
        " 24 25 26 27 28 29]");
  CHECK(shown(I32, {1001}) == "[   0    1    2 ...  998  999 1000]");
  CHECK(shown(I32, {501, 2}) ==
        "[[   0    1]\n"
        " [   2    3]\n"
        " [   4    5]\n"
        " ...\n"
        " [ 996  997]\n"
        " [ 998  999]\n"
        " [1000 1001]]");
  CHECK(shown(I32, {7, 1, 150}) ==
        "[[[   0    1    2 ...  147  148  149]]\n"
        "\n"
        " [[ 150  151  152 ...  297  298  299]]\n"
        "\n"
        " [[ 300  301  302 ...  447  448  449]]\n"
        "\n"
        " ...\n"
        "\n"
        " [[ 600  601  602 ...  747  748  749]]\n"
        "\n"
        " [[ 750  751  752 ...  897  898  899]]\n"
        "\n"
        " [[ 900  901  902 ... 1047 1048 1049]]]");
}

}  // namespace
}  // namespace ingot::files_test
