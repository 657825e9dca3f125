#include "ir/verify.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "ir/build.h"

namespace ingot {
namespace {

using Catch::Matchers::ContainsSubstring;
using Storage = Buffer::Storage;

struct Workbench {
  Size n = Size::variable("n");
  Program program{{.name = "f", .graph = std::make_shared<Graph>(DType::F32)}};
  Graph& graph = *program.function.graph;
  Value x = parameter({DType::F32, {n}});

  Value parameter(const Type& type, Place place = Place::Device) {
    return graph.add({Op::Parameter, {}, type, {.parameter = graph.size()}, place});
  }

  std::string complaint(Value result, Stage stage) {
    program.function.outputs = {{result}};
    try {
      verify(program, stage, "the test");
    } catch (const std::logic_error& error) {
      return error.what();
    }
    return "none";
  }
};

TEST_CASE_METHOD(Workbench, "shapes must follow from operands", "[verify]") {
  const Value other = parameter({DType::F32, {n + 1}});
  CHECK(complaint(x + x, Stage::Typed) == "none");
  CHECK_THAT(complaint(x + other, Stage::Elaborated), ContainsSubstring("after the test, node"));
  CHECK_THAT(complaint(broadcast(x, {n, 2}), Stage::Elaborated), ContainsSubstring("shape"));
  const Value matrix = parameter({DType::F32, {n, 3}});
  CHECK_THAT(complaint(matmul(matrix, matrix), Stage::Elaborated), ContainsSubstring("shape"));
  CHECK_THAT(complaint(graph.add({Op::Add, {x}, x.type()}), Stage::Elaborated), ContainsSubstring("arity"));
}

TEST_CASE_METHOD(Workbench, "a value must belong to the function's graph", "[verify]") {
  Graph other(DType::F32);
  CHECK_THAT(complaint(x + constant(other, 1.0, DType::F32), Stage::Elaborated), ContainsSubstring("foreign"));
}

TEST_CASE_METHOD(Workbench, "mixed and weak types are refused once casts are in", "[verify]") {
  const Value mixed = x + parameter({DType::I32, {n}});
  CHECK(complaint(mixed, Stage::Elaborated) == "none");
  CHECK_THAT(complaint(mixed, Stage::Typed), ContainsSubstring("different types"));
  CHECK_THAT(complaint(x + size_value(graph, n), Stage::Typed), ContainsSubstring("weak"));
  CHECK_THAT(complaint(where(x, x, x), Stage::Typed), ContainsSubstring("no bool"));
}

TEST_CASE_METHOD(Workbench, "only a transfer crosses between places", "[verify]") {
  const auto negated_on = [&](Place place, Value v) { return graph.add({Op::Negative, {v}, v.type(), {}, place}); };
  CHECK(complaint(negated_on(Place::Host, transfer(x, Place::Host)), Stage::Placed) == "none");
  CHECK_THAT(complaint(-x, Stage::Placed), ContainsSubstring("no place"));
  CHECK_THAT(complaint(negated_on(Place::Host, x), Stage::Placed), ContainsSubstring("another place"));
  CHECK_THAT(complaint(transfer(x, Place::Device), Stage::Placed), ContainsSubstring("needless"));
}

TEST_CASE_METHOD(Workbench, "a schedule must write what it reads and returns", "[verify]") {
  const Step down{"download", Place::Host, TransferStep{0, 1}};
  const Step up{"upload", Place::Device, TransferStep{1, 2}};
  const auto complaint_about = [&](std::vector<Step> steps) {
    program.schedule = Schedule{{{"x", DType::F32, {n}, Place::Device, Storage::Parameter},
                                 {"t", DType::F32, {n}, Place::Host},
                                 {"out0", DType::F32, {n}, Place::Device, Storage::Result}},
                                std::move(steps)};
    return complaint(x, Stage::Planned);
  };
  CHECK(complaint_about({down, up}) == "none");
  CHECK_THAT(complaint_about({up, down}), ContainsSubstring("nothing has written"));
  CHECK_THAT(complaint_about({down}), ContainsSubstring("unwritten"));
  CHECK_THAT(complaint_about({down, down, up}), ContainsSubstring("may not"));
}

}  // namespace
}  // namespace ingot
