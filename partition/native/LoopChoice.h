// How an operator that keeps its loops runs on a CPU.
#pragma once

#include "ir/Rates.h"
#include "partition/Region.h"
#include "partition/native/NestLanes.h"

namespace costream {

struct LoopChoice {
  /// The firing as it was written, which the C++ compiler vectorises where it can.
  bool hasPlainCode = true;
  /// Those of `Region::spread`, which threads can share; or none.
  std::vector<LaneStep> steps;
  double cycles = 0; ///< Of one firing.
};

/// Needs a `Looped` region.
LoopChoice chooseLoops(const Rates &rates, const Region &region, Vectors vectors);

} // namespace costream
