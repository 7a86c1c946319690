// The token-level dependence graph of a region.
#pragma once

#include "ir/Rates.h"
#include "partition/Region.h"
#include "transform/Trace.h"

namespace costream {

/// What a region computes in its period: the fewest firings that leave its inner edges as they
/// were. Every period is alike, so a window that slides past the end of this one uses a term of a
/// later one, by its `shift`. Splitters and joiners have vanished into the choice of operands.
struct Period {
  /// Ports are numbered inputs first. Every term is live, and the stores are in stream order.
  Dataflow flow;
  Bytes tables;
  std::vector<int64_t> portBytes; ///< How far each port moves in a period.
  size_t inputs = 0;

  /// For each term, the length of the longest chain of operators up to its own; 0 for a leaf.
  std::vector<int32_t> level;
  int32_t levels = 0;
  /// For each term that an operator outputs, a number that grows in stream order.
  std::vector<int32_t> position;
};

/// A firing of each operator node, by `NodeId`; null for the others.
using Firings = std::vector<std::shared_ptr<const Trace>>;

int64_t periodsPerIteration(const Rates &rates, const Region &region);

/// With `dropZeroProducts`, a zero token times a constant adds nothing to a sum, not even its sign.
Period expandPeriod(const StreamGraph &graph, const Rates &rates, const Region &region,
                    const Firings &firings, bool dropZeroProducts);

} // namespace costream
