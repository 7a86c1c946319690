// Turns one period into the tiling of one kernel.
#pragma once

#include "partition/Coarsening.h"
#include "partition/Period.h"

namespace costream {

/// Merges linear levels, splits large ones, and leaves no shift negative.
void preparePeriod(Period &period, const Settings &settings);

/// Cuts a prepared period into phases, and sizes their tile. Gives null if it does not fit on the
/// chip or in `maxTerms` of code. Spends `period.effortLeft`.
std::shared_ptr<const Tiling> tilePeriod(const Period &period, const ClusterLimits &limits,
                                         int64_t maxTerms, const Settings &settings);

/// What a kernel costs to build besides its terms, in terms.
constexpr int64_t termsPerKernel = 300;
int64_t codeSizeOf(const Tiling &tiling);

} // namespace costream
