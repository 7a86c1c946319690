// Speeds up a serial operator, each of whose firings waits for the arithmetic of the one before.
#pragma once

#include "ir/StreamGraph.h"

namespace costream {

/// Gives `op.work` with no branch in its absolute values, minima and maxima of floats, and with an
/// `Fma` where a variable's next value waits for a product of its last. Changes rounding and the
/// signs of zeros.
Block shortenChains(const Operator &op);

/// For each node, whether it or one after it turns a float into an integer. Such a node keeps its
/// code: state carries a change in rounding on, and an integer can show the smallest.
std::vector<bool> findTruncated(const StreamGraph &graph);

} // namespace costream
