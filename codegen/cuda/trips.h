// A map that runs its ops once for each trip of a loop.
//
// A trip that loaded its own data would wait for memory every time. So the trips go in *batches*, whose loads all come
// first. What an earlier trip of the batch loads or stores, a later one takes from its registers. Where a point's trips
// lie side by side in memory, an access is *turned*: as many lanes as the batch has trips take one each, for the points
// of them all, and exchange the values.
#pragma once

#include "codegen/lower/registers.h"

namespace ingot::codegen::cuda {

// The thread has one point, at this position of the grid.
void write_trips(const Registers::Setting& setting, const Packet& point, Expr position);

}  // namespace ingot::codegen::cuda
