// How a kernel's points are dealt out to threads and registers.
//
// The grid's points and the row's are each counted in row-major order, and that position is written in mixed radix:
//     position = (((chunk * packets) + packet) * lanes + lane) * width + element
// A chunk of the grid belongs to a block; a chunk of the row is one trip of a block's loop. A thread is a lane of the
// grid and a lane of the row, with the one that has the unit-stride axis running fastest. What does not vary along the
// row is replicated over the row's lanes.
#pragma once

#include "codegen/cuda/tier.h"
#include "codegen/lower/row_pass.h"
#include "codegen/lower/shifts.h"
#include "ir/gpu.h"

namespace ingot::codegen::cuda {

struct Spread {
  // Chosen at the call, unless the sizes are constant. A power of two, but for a row that ends with its block, for
  // walks and for lines.
  Size lanes = 1;
  Size log2_lanes = 0;  // rounded up
  int packets = 1;
  int width = 1;          // more than 1 only along the unit-stride axis
  int whole_packets = 0;  // so many of the first exist in every lane, and need no test
  bool has_runs = false;  // a lane's packets follow each other: they are then the faster digit

  Size chunk() const { return lanes * packets * width; }
};

constexpr int usual_threads = 256;
// Left alone, the compiler gives some kernels so many registers that fewer blocks than this fit on a multiprocessor.
constexpr int fewest_resident_blocks = 4;

struct KernelLayout {
  Spread grid, row;
  bool row_is_fastest = false;
  bool is_on_chip = false;         // the whole row is one chunk
  bool is_in_teams = false;        // see teams.h
  bool walks = false;              // see walk.h
  bool is_in_slabs = false;        // see slabs.h
  bool is_long_scan = false;       // see runs.h
  bool is_in_pieces = false;       // see pieces.h
  bool slides = false;             // a thread goes along each window, and no blocks share one
  bool is_in_parts = false;        // each block has one chunk of the only row, which may lie beyond its end
  bool unrolls = false;            // the exchanges between lanes, which pays only where a kernel is bound by latency
  bool crosses = false;            // some accesses run along the row, though the lanes follow the grid
  bool clamps = false;             // see Packet
  bool predicates_stores = false;  // see Registers::Setting
  bool stores_in_step = false;     // a block's warps wait for each other before they store a chunk
  bool orders_strands = false;     // see strand_stores.h
  bool is_second_leg = false;      // see legs.h
  bool is_reversed = false;        // the last block comes first
  bool has_tail = false;           // the row's whole chunks go untested, and the rest comes a packet at a time
  bool peels = false;              // as with a tail, but the rest is one chunk
  bool has_interior = false;       // the blocks of a map that are not at its ends test no masks of the rim
  int strip = 1;                   // see stencils.h
  std::vector<RowPass> passes;
  Shifts shifts;
  // 1 where the threads form lines as long as those of the matrix, and so neither number of lanes is a power of two.
  // Any threads beyond the last line repeat the work of others. A scan has none.
  Size has_lines = 0;
  Size grid_chunks;
  Size streams = 1;           // blocks take turns at so many equal parts of a map's grid
  Size splits = 1;            // blocks that share a chunk of the grid, each with a part of its rows
  Size splits_in_round = 1;   // a last round that only stores has one for each chunk
  Size splits_abreast = 1;    // so many splits go through the grid side by side
  Size is_unsplit = 0;        // 1 where narrow blocks take whole columns
  Size prefers_legs = 0;      // 1 where two legs are quicker even if no row is split
  Size teams = 0;             // in one round
  Size prefetched_chunk = 0;  // of the grid, counted from the block's own; 0 for none
  Size round = 0;             // split rows take a launch for each pass, or for each lot of teams
  Size bin_copies = 0;        // see bins.h
  Size log2_bin_run = 0;      // of the lanes that share one
  int shelved_chunks = 0;     // the most that a member of a team keeps
  int most_threads = 0;
  int resident_blocks = 0;  // for which a multiprocessor must have registers, if any

  // In a block of the most threads.
  int points_of_chunk() const { return most_threads * row.packets * row.width * grid.width; }
  // They take so many registers that fewer blocks run at once.
  bool has_heavy_terms() const { return strip > 1 || !passes[0].centred.empty(); }
  bool scans_lines() const { return is_long_scan && has_lines != 0; }
  // The threads of a *folded* kernel all follow the grid, which has each line, of the axes after the row's, once for
  // each lane of the row. So in a dense tensor a block's points lie side by side, however many columns there are.
  bool is_folded() const { return is_second_leg && !row_is_fastest && !crosses; }
};

// Every other pass over a row does, and so finds the end of the last in the cache.
inline bool goes_backwards(int64_t pass) { return pass % 2 == 1; }

// For an addressed program, and a layout that knows only its strip and whether it crosses and is a second leg. Fills in
// the variant's geometry, and adds what the layout needs to its requirements.
KernelLayout choose_layout(const TileProgram& program, std::span<const Buffer> buffers, Tier tier, KernelLayout layout,
                           Variant& variant);

}  // namespace ingot::codegen::cuda
