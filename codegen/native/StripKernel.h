// Prints a fused region as a native kernel: a loop over strips, which calls its forms.
#pragma once

#include "codegen/native/NativeCode.h"
#include "partition/native/VectorPlan.h"

namespace costream {

/// Leaves its `cycles` those of one tile.
NativeKernel printStripKernel(const StreamGraph &graph, const Region &region,
                              const VectorPlan &plan, const Settings &settings, NativeCode &code);

} // namespace costream
