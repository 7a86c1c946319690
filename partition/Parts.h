// Blocks a period that is too large for local memory.
#pragma once

#include "partition/Period.h"
#include "partition/Tiling.h"

namespace costream {

struct BlockedPeriod {
  /// The first part, as a period of its own. Each port holds the part's pieces, end to end.
  Period part;
  Parts parts;
};

/// Divides a period into parts that share no arithmetic and no piece of a port, are alike but for
/// their places and constants, and fit in local memory: a few columns of a two-dimensional
/// transform, or a square of a transpose. Pieces are as long as that allows.
std::optional<BlockedPeriod> divideIntoParts(const Period &period);

} // namespace costream
