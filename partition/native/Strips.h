// Lays out the buffers of a native kernel.
#pragma once

#include "partition/native/CoreModel.h"

namespace costream {

/// Finds the halo and the rows of each buffer and how ports are transposed. Chooses the length of a
/// strip, places the buffers in scratch, and sets the plan's `cycles`.
void layOutStrips(VectorPlan &plan, const core::Lanes &lanes);

} // namespace costream
