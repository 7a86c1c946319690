// Runs `init` blocks at compile time, so that the tables they fill stop being state.
#pragma once

#include "ir/StreamGraph.h"

namespace costream {

/// Runs each distinct operator's `init`, if it has no effect beyond the operator's state and ends
/// within a step budget. State that `work` never writes becomes a `Constant`, shared between equal
/// tables, and a scalar that is constant becomes a literal. What remains of `init` copies their
/// first values into the other variables. An `init` that faults is left for the host to run.
StreamGraph foldInit(StreamGraph graph);

} // namespace costream
