// The points that a thread holds of its block's chunk, and how it comes by others.
#pragma once

#include "codegen/cuda/lanes.h"

namespace ingot::codegen::cuda {

constexpr int bytes_in_all_banks = 128;

// A way to share the points of a chunk among the threads. Each has the same number in all of them.
enum class Deal : uint8_t {
  Along,   // as the layout says
  Across,  // neighbouring threads have neighbours in the row, although the layout's lanes follow the grid
  Runs,    // a thread has points that follow each other in its row
};

class Chunks {
 public:
  Chunks(const Registers::Setting& setting, const KernelLayout& layout, Lanes& lanes)
      : setting_(setting), layout_(layout), lanes_(lanes) {}

  // Makes this chunk of the grid the block's own.
  void enter(Expr grid_chunk);
  Expr grid_start() const { return grid_start_; }
  const std::vector<Packet>& grid_packets() const { return grid_packets_; }
  // This thread's packets in the chunk that begins at `start`, within the points of `outer`.
  std::vector<Packet> packets_of(TileAxis::Role role, Expr start, const Packet& outer) const;

  // The splits take turns at the chunks of the row.
  void for_each_of_row(Expr split, bool is_backwards, const std::function<void(Expr start)>& body) const;
  using TakeChunk = std::function<void(Registers& along, Expr start)>;
  // One of those. Where the layout peels, `take` is written twice.
  void take_chunk(Expr start, const Registers& per_row, const TakeChunk& take) const;
  // What those leave of a row with a tail.
  void for_each_of_tail(Expr split, const Registers& per_row, const TakeChunk& take) const;
  // Both, for a row that is not split.
  void for_all_of_row(const Registers& per_row, const TakeChunk& take) const;
  // Of the chunk of the row that begins at `start`.
  Registers along(Expr start, const Registers& per_row) const;
  Registers across(Expr start) const;
  // Makes the loads of each point whose places no data decides, so that memory is waited for once.
  void load(Registers& along, Expr start);
  // These two do what Registers does, but make the accesses that go across in that deal.
  void evaluate(Registers& along, Expr start, const std::vector<int>& ops);
  void store(Registers& along, Expr start, std::span<const TileStore> stores);

  // Asks the cache for what `load` would take.
  void prefetch(Expr start, const Registers& per_row) const;

  // From the state at each of the thread's points, through shared memory.
  std::vector<State> redeal(std::vector<State> states, Deal from, Deal to);

  // Within the chunk.
  struct Place {
    Expr grid, row;
  };
  Place place_of(int point, Deal deal) const;
  // Along the grid and the row, from the first point of a thread to this one.
  std::pair<Size, Size> step_across(int point) const;

 private:
  Expr index(const Size& size, const std::string& name = {}) const { return setting_.parameters.size(size, name); }
  int points() const { return layout_.row.packets * layout_.row.width; }
  Packet origin() const;
  std::vector<Packet> packets_of(TileAxis::Role role, Expr start, const Packet& outer, int whole_packets) const;
  void locate(Packet& packet, TileAxis::Role role, Expr position, bool is_known_to_exist = false) const;
  void enter_fold();
  void start_from_line(Expr grid_chunk, Expr step);
  void locate_from_line(Packet& packet, Expr position) const;
  Expr slot_of(int point, Deal deal, DType word) const;
  void redeal(int op, const Registers& from, Registers& to, Deal to_deal);

  const Registers::Setting& setting_;
  const TileProgram& program_ = setting_.program;
  const KernelLayout& layout_;
  Lanes& lanes_;
  Expr grid_start_;
  Expr row_lane_ = lanes_.row_lane();
  // Where a map's points are too many for its indices, positions count from the start of this line along its last axis.
  Expr first_line_;
  std::vector<Packet> grid_packets_;
  std::map<std::pair<DType, size_t>, Expr> shared_;  // by type of word and part of a state
};

}  // namespace ingot::codegen::cuda
