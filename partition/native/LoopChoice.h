// How an operator that keeps its loops runs on a CPU.
#pragma once

#include "partition/Region.h"

namespace costream {

struct LoopChoice {
  /// The firing as it was written, which the C++ compiler vectorises where it can.
  bool hasPlainCode = true;
  /// The steps of `Region::spread`, which threads can share.
  bool hasSteps = false;
  double cycles = 0; ///< Of one firing.
};

/// Needs a `Looped` region.
LoopChoice chooseLoops(const StreamGraph &graph, const Region &region);

} // namespace costream
