// Finds the firings whose tokens a region's outputs depend on.
#pragma once

#include "ir/Rates.h"
#include "partition/Region.h"
#include "transform/ParallelForm.h"

#include <llvm/ADT/BitVector.h>
#include <llvm/ADT/STLFunctionalExtras.h>

#include <map>

namespace costream {

/// For each operator, which of its blocks in a period are needed.
using LiveBlocks = std::map<NodeId, llvm::BitVector>;

/// Works back from the outputs, so what a decimator drops is never expanded. Gives nothing if the
/// live blocks have more than `maxTerms` operations.
std::optional<LiveBlocks> findLiveBlocks(const StreamGraph &graph, const Region &region,
                                         const ParallelForms &forms,
                                         llvm::function_ref<int64_t(NodeId)> firingsInPeriod,
                                         int64_t maxTerms);

} // namespace costream
