// Builds the period of a region from the parallel forms of its operators.
#pragma once

#include "ir/Rates.h"
#include "partition/Period.h"
#include "partition/Region.h"
#include "partition/ScanNetwork.h"
#include "transform/ParallelForm.h"

namespace costream {

/// May be below one, where a block spans several iterations.
double periodsPerIteration(const Rates &rates, const Region &region, const ParallelForms &forms,
                           int64_t scanBlocks = maxBlocksPerScan);

/// Needs a parallel form for each operator. Every term of the result is live.
/// An operator with a scan must be alone, and gets at most `scanBlocks` blocks.
/// Gives nothing if the firings that the outputs need have over `maxTerms` operations.
std::optional<Period> expandPeriod(const StreamGraph &graph, const Rates &rates,
                                   const Region &region, const ParallelForms &forms,
                                   int64_t maxTerms, const Settings &settings,
                                   int64_t scanBlocks = maxBlocksPerScan);

} // namespace costream
