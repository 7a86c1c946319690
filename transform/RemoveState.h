// Rewrites a block of firings so that it need not wait for the block before it.
#pragma once

#include "transform/Trace.h"

namespace costream {

struct StateRemoval {
  std::optional<Trace> trace; ///< With no state, if all that the outputs need could go.
  /// Whether the fixed cost of a block is high, so that a longer one would do better.
  bool prefersLongBlock = false;
  std::vector<bool> removed; ///< For each scalar of the state: gone, or not needed.
};

/// A delay becomes a use of an earlier block, and a counter a function of the block's number. With
/// `mayRegroup`, a linear recurrence that decays below rounding becomes a weighted sum of what the
/// last few blocks each added to it.
StateRemoval removeState(const Trace &block, std::span<const StateScalar> state, bool mayRegroup);

} // namespace costream
