// Finds the output windows that need no zeroing.
#pragma once

#include "ir/StreamGraph.h"

namespace costream {

/// For each output of `op`, whether every firing that ends without a fault writes all of it and
/// reads none. It follows only the counters that lead to the writes, so it copes with firings that
/// are too long or too dependent on data to trace. Needs an operator that uses no pointers.
std::vector<bool> fillsOutputs(const Operator &op);

} // namespace costream
