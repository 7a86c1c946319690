// Prints operators as kernels that keep their loops.
#pragma once

#include "codegen/Module.h"

namespace costream {

/// A kernel for each of `nodes`, in which a work-item does one firing, straight on global memory.
/// Needs operators for which `suitsDevice` holds, and an OpenCL module, which gets the types,
/// functions and tables that they use. Operators of one shape may get equal code.
std::vector<Kernel> printLoopedKernels(const StreamGraph &graph, std::span<const NodeId> nodes,
                                       Module &module);

} // namespace costream
