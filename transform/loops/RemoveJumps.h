// Turns jumps that only skip the rest of a block into branches.
#pragma once

#include "ir/Code.h"

namespace costream::loops {

/// Rewrites `if (c) { a; continue; } b;` as `if (c) a; else b;`. Likewise for a `return` from
/// `work`, and for the loops that run once, which switches and inlined functions leave.
Block removeJumps(Block work);

} // namespace costream::loops
