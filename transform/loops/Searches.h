// Loops that look for an extreme and note where they found it.
#pragma once

#include "transform/loops/Counted.h"

namespace costream::loops {

/// If all that the counted `loop` does is `if (x > best) { best = x; at = i; ... }`, at any depth:
/// a reduction for the extreme, another for the first iteration that has it, and that iteration
/// again. Needs a loop that cannot fault.
std::optional<Block> splitSearch(const Stmt &loop);

} // namespace costream::loops
