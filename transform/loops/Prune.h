// Removes dead scalars, and gives each iteration its own copy of those that it does not pass on.
#pragma once

#include "transform/loops/Checks.h"

namespace costream::loops {

/// Drops the assignments to declared scalars that nothing reads, unless they may fault. A scalar
/// that carries nothing into or out of an iteration of a counted loop is then declared inside it,
/// wherever the program declared it. What `code` does not declare stays alive.
Block prune(Block code, const Checks &checks);

} // namespace costream::loops
