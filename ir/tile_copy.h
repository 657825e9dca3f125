// Makes Tile programs out of the ops of others.
#pragma once

#include <map>

#include "ir/tile.h"

namespace ingot {

// Adds ops to a program, but none that it has already.
class TileCopier {
 public:
  explicit TileCopier(TileProgram& into);

  int add(TileOp op);

  // Gives the op that stands for one of the source's, or nothing to have it copied. It sees the substituted indices,
  // and may change the op that is to be copied.
  using Replace = std::function<std::optional<int>(TileOp& op)>;
  // Copies these ops and all that they need, with `values` in place of `variables`. Gives their new numbers.
  std::vector<int> copy(const TileProgram& source, const std::vector<int>& ops, Index variables = {}, Index values = {},
                        const Replace& replace = {});
  // The same for stores. Those that the guard rules out store nothing.
  void copy_stores(const TileProgram& source, const Index& variables = {}, const Index& values = {},
                   const Replace& replace = {}, const Size& guard = 0);

 private:
  using Key = std::tuple<TileOp::Kind, DType, std::vector<int>, Op, int, Index, Size>;
  Key key_of(const TileOp& op) const;

  TileProgram& into_;
  std::map<Key, int> known_;
};

// The program without its ops and stores.
TileProgram outline_of(TileProgram program);
TileProgram without_dead_ops(const TileProgram& program);

}  // namespace ingot
