// Finds the operators that communicate by other means than their streams.
#pragma once

#include "ir/StreamGraph.h"

namespace costream {

/// The sets of nodes that must advance together, an iteration at a time, to behave as they do in
/// the interpreter: operators that share a global which some firing may change, that pass pointers
/// in their tokens, or that call host functions, which may have state of their own. Each set is
/// ascending and holds the nodes between its members, so merging the sets makes no cycle.
std::vector<std::vector<NodeId>> findLockstepSets(const StreamGraph &graph);

} // namespace costream
