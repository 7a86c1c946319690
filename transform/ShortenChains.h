// Speeds up a serial operator, each of whose firings waits for the arithmetic of the one before.
#pragma once

#include "ir/StreamGraph.h"

namespace costream {

/// Gives `op.work` with no branch in its absolute values, minima and maxima of floats, and with an
/// `Fma` where a variable's next value waits for a product of its last. Changes rounding and the
/// signs of zeros, so an operator that turns a float into an integer keeps its code.
Block shortenChains(const Operator &op);

} // namespace costream
