// Shapes the kernels that keep their loops.
#pragma once

#include "ir/Settings.h"
#include "partition/Region.h"

namespace costream {

/// A GPU sets a kernel's locals aside for each of its many resident work-items.
constexpr int64_t mostPrivateBytes = 64 << 10;

/// The largest work-group, up to `wanted`, whose work-items can each have `privateBytes`.
int fitGroup(int wanted, int64_t privateBytes);

/// For a kernel with a work-item for each firing of `op`, given its `Region::stagedBytes`.
int groupSizeOf(const Operator &op, const std::vector<int64_t> &stagedBytes);

/// Gives each looped kernel among `kernels` a spread where that pays, or else stages the windows
/// that would not coalesce. Takes away those that have more locals than a work-item can.
void shapeLoopedKernels(const StreamGraph &graph, std::vector<Region> &kernels,
                        const Settings &settings);

} // namespace costream
