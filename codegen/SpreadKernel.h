// Prints an operator whose loops are spread over work-items.
#pragma once

#include "codegen/ExprPrinter.h"
#include "partition/Spread.h"

namespace costream {

/// One kernel for a team. Otherwise the last step, with the others as its `earlierSteps`.
Kernel printSpreadKernel(const StreamGraph &graph, NodeId node, const Spread &spread,
                         Module &module, const Style &style);

} // namespace costream
