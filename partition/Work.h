// Estimates how long code takes, in simple scalar operations.
#pragma once

#include "ir/Rates.h"

namespace costream {

/// A branch counts as half of each side, and a loop whose bound is unknown as a few trips.
double estimateWork(const Block &code);

/// Each node's operations in one steady iteration. Moving a word counts as one.
std::vector<double> estimateWork(const StreamGraph &graph, const Rates &rates);

/// The bytes that cross `edge` in one steady iteration.
double bytesPerIteration(const StreamGraph &graph, const Rates &rates, EdgeId edge);

} // namespace costream
