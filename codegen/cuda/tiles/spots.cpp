#include "codegen/cuda/tiles/spots.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "ir/index_map.h"

namespace ingot::codegen::cuda {
namespace {

// The first axis takes as many of the lanes as it can use, then the next.
Spots by_rows(const Shape& shape, const Geometry& geometry) {
  Spots spots(1);
  Size rest = geometry.lane();
  int64_t lanes = geometry.lanes;
  for (const Size& size : shape) {
    const int64_t extent = *size.constant();
    const int64_t taken = std::min(lanes, static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(extent))));
    const Size own = remainder(rest, taken);
    rest = floor_divide(rest, taken);
    lanes /= taken;
    Spots longer;
    for (const Spot& spot : spots) {
      for (int64_t first = 0; first < extent; first += taken) {
        longer.push_back({spot.index, both(spot.exists, extent - 1 - own - first)});
        longer.back().index.push_back(own + first);
      }
    }
    spots = std::move(longer);
  }
  for (Spot& spot : spots) spot.exists = both(spot.exists, -rest);
  return spots;
}

}  // namespace

Size both(const Size& a, const Size& b) {
  const bool needs_a = !provably_nonnegative(a);
  if (provably_nonnegative(b)) return needs_a ? a : 0;
  return needs_a ? min(a, b) : b;
}

bool is_replicated(const Spot& spot, const Geometry& geometry) {
  return geometry.lanes > 1 && !spot.member && spot.exists == 0 && std::ranges::none_of(spot.index, &Size::varies);
}

Spots dealt(int64_t count, const Geometry& geometry) {
  Spots spots;
  for (int64_t first = 0; first < count; first += geometry.lanes)
    spots.push_back({{geometry.lane() + first}, both(count - 1 - first - geometry.lane(), 0)});
  return spots;
}

Spots plain_layout(const Shape& shape, const Geometry& geometry) {
  const int64_t count = *product(shape).constant();
  if (count == 1) return {{Index(shape.size(), 0)}};
  if (geometry.deals_rows) return by_rows(shape, geometry);
  Spots spots = dealt(count, geometry);
  for (Spot& spot : spots) spot.index = unflatten(spot.index[0], shape);
  return spots;
}

Spots square_layout(const Shape& shape, int64_t width, const Geometry& geometry) {
  const int64_t rows = *shape.end()[-2].constant();
  const int64_t columns = *shape.back().constant();
  width = std::gcd(width, columns);
  const auto cost = [&](int64_t across) {
    const int64_t own_rows = (rows * across + geometry.lanes - 1) / geometry.lanes;
    const int64_t own_columns = (columns / width + across - 1) / across * width;
    return (own_rows + 2) * (own_columns + 2);
  };
  int64_t across = 1;
  for (int64_t lanes = 2; lanes <= geometry.lanes; lanes *= 2)
    if (cost(lanes) <= cost(across)) across = lanes;
  Spots spots;
  for (int64_t top = 0; top < rows; top += geometry.lanes / across) {
    const Size row = floor_divide(geometry.lane(), across) + top;
    for (int64_t left = 0; left < columns; left += across * width) {
      const Size column = remainder(geometry.lane(), across) * width + left;
      for (int64_t element = 0; element < width; ++element) {
        spots.push_back({Index(shape.size() - 2, 0), both(rows - 1 - row, columns - 1 - column)});
        spots.back().index.insert(spots.back().index.end(), {row, column + element});
      }
    }
  }
  return spots;
}

Spots block_layout(int64_t count, int64_t width, const Geometry& geometry) {
  const int64_t each = count / width;
  Spots spots;
  for (int64_t first = 0; first < each * geometry.members; first += geometry.threads()) {
    const Size packet = geometry.thread() + first;
    const Size exists = both(each * geometry.members - 1 - packet, 0);
    const Size member = geometry.members == 1 ? 0 : floor_divide(packet, each);
    const Size start = (geometry.members == 1 ? packet : remainder(packet, each)) * width;
    for (int64_t element = 0; element < width; ++element) spots.push_back({{start + element}, exists, member});
  }
  return spots;
}

}  // namespace ingot::codegen::cuda
