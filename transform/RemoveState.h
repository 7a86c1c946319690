// Rewrites a block of firings so that it need not wait for the block before it.
#pragma once

#include "transform/StateKinds.h"
#include "transform/Trace.h"

namespace costream {

struct StateRemoval {
  std::optional<Trace> trace; ///< With no state, if all that the outputs need could go.
  StateKinds kinds;
  /// Whether the fixed cost of a block is high, so that a longer one would do better.
  bool prefersLongBlock = false;
  /// The scalars of the recurrences that became weighted sums.
  std::vector<int64_t> regrouped;
  /// The scalars of a scan that tend to zero in silence.
  std::vector<int64_t> fading;
  /// For each scalar of the state: not needed, or gone and no counter. Other state may go once a
  /// counter is traced as the number that it is.
  std::vector<bool> removed;
  /// With no trace: scalars that could not go, and why, as words to follow their names.
  std::vector<int64_t> culprits;
  std::string_view reason;
};

struct RemovalOptions {
  /// A linear recurrence that decays below rounding becomes a weighted sum of what the last few
  /// blocks each added to it.
  bool regroups = false;
  /// State that ignores the input and comes to repeat becomes a table. What is left then becomes a
  /// scan if it can, given `scans`; one that regroups floats needs `scansFloats` too.
  bool isLastResort = false;
  bool scans = false;
  bool scansFloats = false;
};

/// A delay becomes a use of an earlier block, as does an integer whose bits all leave it within a
/// block. A counter becomes a function of the block's number.
StateRemoval removeState(const Trace &block, std::span<const StateScalar> state,
                         RemovalOptions options);

} // namespace costream
