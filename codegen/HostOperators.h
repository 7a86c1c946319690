// Prints the operators that run on the host as native loops.
#pragma once

#include "codegen/Module.h"
#include "partition/Partition.h"

namespace costream {

struct HostOperators {
  std::string definitions;
  /// An initialiser for each `runtime::HostOperator`.
  std::vector<std::string> rows;
  std::vector<int> rowOf; ///< Indexed by `NodeId`; -1 for a node with no code on the host.
};

/// Instances of one operator share its code, and so may operators of one shape: see `shareCode`.
HostOperators printHostOperators(const StreamGraph &graph, const Partition &partition,
                                 const Settings &settings, Module &module);

} // namespace costream
