// How the lanes of a row talk to each other. Nothing here places a barrier for shared memory: barriers.h does.
#pragma once

#include "codegen/cuda/layout.h"
#include "codegen/lower/reducer.h"

namespace ingot::codegen::cuda {

// Threads exchange words of 32 or 64 bits.
inline DType word_for(DType dtype) { return byte_size(dtype) == 8 ? DType::U64 : DType::U32; }

// The state of another thread of the warp.
State shuffle(const char* function, State state, Expr which);

// States in variables, so that loops and branches can change them.
class Accumulators {
 public:
  Accumulators(Builder& builder, const std::vector<State>& first, const std::string& name = "total");
  std::vector<State> get() const;
  void set(const std::vector<State>& states) const;
  // Combines each with `more(its number)`.
  void add(const Reducer& reducer, const std::function<State(size_t)>& more) const;

 private:
  std::vector<std::vector<scalar::Variable>> variables_;
};

class Lanes {
 public:
  Lanes(KernelParameters& parameters, const KernelLayout& layout);

  // This thread's place, as an index.
  Expr grid_lane() const { return grid_lane_; }
  Expr row_lane() const { return row_lane_; }
  Expr thread() const { return thread_; }

  // For each row.
  Expr are_several() { return index(layout_.row.lanes, "row_lanes") > 1; }

  // Gives every lane of a row the combination of all of them, for each of the thread's rows.
  void reduce(const Reducer& reducer, const Accumulators& totals);

  // Whether this function of the prelude holds. One thread calls it, once all of the block have come so far.
  Expr ask_first_thread(const std::string& function, const std::vector<Expr>& arguments);

  struct Prefix {
    State before, all;
  };
  // Combines the states of the earlier lanes of a row, and those of all.
  Prefix scan(const Reducer& reducer, const State& own);

 private:
  // Shared memory with a place for each state of each thread.
  class Board {
   public:
    Board(Lanes& lanes, const std::vector<State>& like);
    void post(const std::vector<State>& states) const;
    void write(Expr state, Expr thread, const State& value) const;
    State read(Expr state, Expr thread) const;
    State read(size_t state, Expr thread) const { return read(lanes_.index(static_cast<int>(state)), thread); }

   private:
    Lanes& lanes_;
    State like_;
    std::vector<Expr> arrays_;  // by part
  };

  Expr index(const Size& size, const std::string& name = {}) { return parameters_.size(size, name); }

  void place_by_powers_of_two();
  // Of a row, while totals are exchanged. They differ from the layout's only where it has lines.
  Expr exchanging_lanes();
  Expr warp_levels();
  Expr block_levels();
  Expr levels_among_warps(const Reducer& reducer);
  // From a thread to the same one of the next warp of its row.
  Expr warp_step();
  void for_each_level(Expr levels, const std::function<void(Expr level)>& visit);
  void butterfly(const Reducer& reducer, const Accumulators& totals, Expr levels);
  void exchange(const Reducer& reducer, const Accumulators& totals);
  // Lines hand their totals to the threads that a power of two of lanes would have had them in, and get them back.
  void leave_lines(const Reducer& reducer, const Accumulators& totals);
  void return_to_lines(const Accumulators& totals);
  void reduce_columns(const Reducer& reducer, const Accumulators& totals);
  Prefix scan_lines(const Reducer& reducer, const State& own);
  Prefix scan_warp(const Reducer& reducer, const State& own);
  // Where a row has several warps, posts the totals and visits the same thread of the first warp.
  using Visit = std::function<void(const Board& board, Expr thread)>;
  void across_warps(const Accumulators& totals, const Visit& visit);
  void for_later_warps(Expr first, Expr step, const std::function<void(Expr thread)>& visit);

  KernelParameters& parameters_;
  Builder& builder_;
  const KernelLayout& layout_;
  Size log2_step_;  // from the thread of one lane of a row to that of the next
  Expr thread_, grid_lane_, row_lane_, exchanging_lane_;
  std::map<DType, std::vector<Expr>> shared_;  // boards take turns at these
};

}  // namespace ingot::codegen::cuda
