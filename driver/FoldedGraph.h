// A stream graph made small enough to read, by drawing what repeats only once.
#pragma once

#include "ir/StreamGraph.h"

namespace costream::driver {

struct FoldedGraph {
  /// The nodes that have the same place in identical branches, and in the rounds of a repetition.
  struct Box {
    std::vector<NodeId> nodes;
    std::vector<int32_t> widths; ///< For each round, how many of them lie side by side.
  };

  struct Arrow {
    size_t from;
    size_t to;
    std::vector<EdgeId> edges;
  };

  /// The boxes from `begin` to `end` come `rounds` times in a row.
  struct Repetition {
    size_t begin;
    size_t end;
    size_t rounds;
  };

  std::vector<Box> boxes; ///< In topological order.
  std::vector<Arrow> arrows;
  std::vector<Repetition> repetitions;
};

/// Nodes are alike if they were written at one place and have the same rates. If that leaves too
/// many boxes to read, the rates and the numbers of branches may differ.
FoldedGraph foldGraph(const StreamGraph &graph);

} // namespace costream::driver
