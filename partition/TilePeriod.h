// Turns one period into the tiling of one kernel.
#pragma once

#include "partition/Coarsening.h"
#include "partition/Period.h"
#include "partition/Tiling.h"

namespace costream {

struct TiledPeriod {
  /// Null if the period does not fit on the chip or in the code allowed.
  std::shared_ptr<const Tiling> tiling;
  /// Of the period as it was given: the model's time, and the operations that it could not avoid.
  double cost = 0;
  double arithmetic = 0;
};

/// Merges and splits the levels of a period, and leaves no shift negative.
void arrangeLevels(Period &period, Settings settings);

/// Arranges the levels of a period, cuts them into phases, and sizes their tile. Spends
/// `period.effortLeft`, and leaves the rest of `period` unspecified.
TiledPeriod tilePeriod(Period &period, const ClusterLimits &limits, int64_t maxTerms,
                       const Settings &settings);

/// What a kernel costs to build besides its terms, in terms.
constexpr int64_t termsPerKernel = 300;
int64_t codeSizeOf(const Tiling &tiling);

} // namespace costream
