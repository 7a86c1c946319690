// Prints how a tile finds its buffers, and copies them to and from local memory.
#pragma once

#include "codegen/TileWriter.h"

namespace costream {

/// Declares `tile`, `id` and a pointer to each buffer. The tiling's tables are at `tablesStart`.
void printPointers(TileWriter &out, int64_t tablesStart);

/// Whether any inputs, or any outputs, pass through local memory. A cached table is an input.
bool stages(const Tiling &tiling, Buffer::Kind kind);

/// Copies those, and gives `stages`. `names` are for comments, on the first so many of them.
bool printStaging(TileWriter &out, Buffer::Kind kind, const std::vector<std::string> &names);

} // namespace costream
