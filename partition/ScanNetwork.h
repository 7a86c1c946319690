// A scan across the blocks of one tile.
#pragma once

#include "transform/ScanRule.h"
#include "transform/Trace.h"

#include <llvm/ADT/STLFunctionalExtras.h>

namespace costream {

/// A block for each work-item of a group, or fewer if they are large. A power of two.
constexpr int64_t maxBlocksPerScan = 128;
int64_t blocksPerScan(const Trace &form, int64_t most);

struct ScanNetwork {
  std::vector<Summary> before; ///< The state before each block.
  Summary summary;             ///< Of them all.
};

/// Joins the summaries of `blocks` up a tree, and passes the state `start` down it. Calls
/// `endLevel` after the terms of each level.
ScanNetwork buildScanNetwork(DataflowBuilder &builder, const ScanRule &rule, const Summary &start,
                             llvm::ArrayRef<Summary> blocks, llvm::function_ref<void()> endLevel);

} // namespace costream
