// Prints the kernel that carries the state of a scan from tile to tile.
#pragma once

#include "codegen/Kernel.h"
#include "partition/Tiling.h"

namespace costream {

/// See `runtime::Scan` for its arguments. It is one work-group, so it waits for no other.
Kernel printCarryKernel(const Scan &scan);

} // namespace costream
