// The loops that take a stretch of a CPU kernel's grid through the passes over its rows.
#pragma once

#include "codegen/host/cpu_turns.h"
#include "codegen/host/cpu_wraps.h"
#include "codegen/lower/row_pass.h"

namespace ingot::codegen::host {

class PassWriter {
 public:
  struct Reduction {
    Reducer reducer;
    StateArray totals;  // by the point's number in the stretch

    void add(Expr number, const State& more) const {
      totals.store(number, reducer.combine(totals.load(number), reducer.adopt(more)));
    }
  };

  PassWriter(const Registers::Setting& setting, const Cuts& cuts, const Wraps& wraps, Stretch grid)
      : setting_(setting), cuts_(cuts), wraps_(wraps), grid_(std::move(grid)) {}

  // Gives the next pass's reductions their identities.
  void begin_pass();
  // Takes that pass through one stretch of the rows.
  void sweep(const Stretch& row);
  const std::map<int, Reduction>& reductions() const { return reductions_; }
  // After the last pass.
  void store_results();

 private:
  const RowPass& pass() const { return passes_[begun_ - 1]; }
  Reduction begin_reduction(const Reducer& reducer, const std::string& name, const Stretch& grid) const;
  Registers registers_at(std::vector<Packet> points, Expr number, size_t finished_passes) const;
  Registers take_terms(std::vector<Packet> terms, Expr number, const std::map<int, Reduction>& running, Expr slot,
                       Expr place_in_turn) const;
  void sweep_one_row(const Stretch& row, Expr number);
  void search_stretch(int op, Expr values, const Stretch& row, Expr number) const;
  void sweep_side_by_side(const Stretch& grid, const Stretch& row);
  int terms_at_once() const;

  const Registers::Setting& setting_;
  const Cuts& cuts_;
  const Wraps& wraps_;
  Stretch grid_;
  const TileProgram& program_ = setting_.program;
  Builder& builder_ = setting_.parameters.builder();
  std::vector<RowPass> passes_ = row_passes(program_);
  bool is_scan_ = program_.has(TileOp::Kind::Scan);
  size_t begun_ = 0;
  std::map<int, Reduction> reductions_;
  Turns turns_{setting_, cuts_};
  std::vector<TileStore> direct_stores_;  // of this pass
};

}  // namespace ingot::codegen::host
