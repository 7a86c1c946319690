// Shapes a nest of parallel loops for a C++ compiler to vectorise.
#pragma once

#include "partition/Spread.h"

namespace costream {

/// The axis along which memory is most nearly contiguous becomes the innermost loop, of a fixed
/// length. If the body has loops that keep sums, it moves inside those, and a second axis is
/// jammed. A matrix product so gets a block of a few rows of a few vectors, which stays in
/// registers.
struct LaneStep {
  Block code; ///< For the item that `Spread::id` names.
  int64_t items = 1;
  /// How many sums of floats advance side by side, if any. The C++ compiler may not regroup one,
  /// and seldom finds the loop to interleave it with.
  int64_t sumsInFlight = 0;
};

LaneStep shapeForLanes(const Spread &spread, const Spread::Step &step, Vectors vectors);

} // namespace costream
