// How often each node fires.
#pragma once

#include "ir/StreamGraph.h"

namespace costream {

class Diagnostics;

/// Both are indexed by `NodeId`.
struct Rates {
  /// Firings in one minimal steady iteration, which leaves every edge as it found it.
  std::vector<int64_t> repetitions;
  /// The fewest firings before the first iteration that leave peek - pop tokens on every edge.
  std::vector<int64_t> startup;
};

/// Gives nothing, after an error, if the rates do not balance or a count overflows.
std::optional<Rates> balanceRates(const StreamGraph &graph, Diagnostics &diags);

} // namespace costream
