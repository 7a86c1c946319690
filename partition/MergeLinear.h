// Collapses linear operators into one another.
#pragma once

#include "partition/Period.h"

namespace costream {

/// Rewrites what a run of levels computes as weighted sums of what it reads, wherever that takes
/// clearly fewer operations. Pipelines and split-joins are alike here. Changes rounding.
void mergeLinearLevels(Period &period);

} // namespace costream
