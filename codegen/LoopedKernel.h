// Prints one operator as a kernel that keeps its loops.
#pragma once

#include "codegen/Module.h"
#include "ir/StreamGraph.h"

namespace costream {

/// Each work-item does one firing of the node, straight on global memory. Needs an operator that
/// `suitsDevice`, and an OpenCL module, which gets the types, functions and tables that it uses.
Kernel printLoopedKernel(const StreamGraph &graph, NodeId id, Module &module);

} // namespace costream
