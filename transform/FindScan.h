// Finds the scan that computes some state which never forgets, or forgets too slowly for a halo.
#pragma once

#include "transform/BlockCopy.h"
#include "transform/ScanRule.h"

namespace costream {

struct FoundScan {
  ScanRule rule;
  /// These are in the copy's builder.
  Summary summary;         ///< Of one block.
  std::vector<Use> values; ///< Of the scalars before the block, from loads of the state's words.

  /// Whether its results may differ from the source's, by rounding or in the sign of a zero.
  bool regroupsFloats = false;
  /// Whether a float comes out less accurate than the source's.
  bool losesAccuracy = false;
  Group fading; ///< The floats that tend to zero in silence.
};

/// Up to 16 integers or 8 floats do.
bool fitsInScan(const BlockCopy &copy, const Group &scalars);

/// Gives nothing unless each of `scalars` is linear in them all or is a running total by itself, or
/// their bits are linear. They must be all the state that they still wait for.
std::optional<FoundScan> findScan(BlockCopy &copy, const Group &scalars);

} // namespace costream
