#include "codegen/host/cpu_pack.h"

namespace ingot::codegen::host {

void Pack::for_each_lane(const Body& body) const {
  builder().loop("lane", builder().integer(0), builder().integer(lanes_), builder().integer(1), body,
                 {.any_order = true});
}

void Pack::for_each_member(const Body& body) const {
  builder().loop("member", builder().integer(0), members_, builder().integer(1), body);
}

PackedTile::PackedTile(Builder& builder, DType dtype, int64_t elements, int lanes)
    : dtype_(dtype),
      lanes_(lanes),
      count_(elements * lanes),
      zero_(make_constant(builder, Integer{0}, dtype)),
      parts_(zero_.parts, [&](DType part) { return builder.array("tile", part, count_); }) {}

void PackedTile::clear() const {
  Builder& builder = zero_.real().builder();
  builder.loop("i", builder.integer(0), builder.integer(count_), builder.integer(1),
               [&](Expr i) { parts_.store(i, zero_.parts); });
}

}  // namespace ingot::codegen::host
