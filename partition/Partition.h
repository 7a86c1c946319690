// Cuts a program into regions, and decides where each runs.
#pragma once

#include "ir/Rates.h"
#include "ir/Settings.h"
#include "partition/Region.h"

namespace costream {

/// One way to share the host's regions between threads.
struct Placement {
  int threads = 1;
  std::vector<int> threadOf; ///< Indexed by region; 0 for a kernel or a port.
};

struct Partition {
  /// They cover the graph, in a topological order. A port is a region of its own. Any other `Host`
  /// region is one node, or else nodes that share globals and so advance in lockstep.
  std::vector<Region> regions;
  std::vector<int> regionOf; ///< Indexed by `NodeId`.
  /// Each region's estimated operations in one steady iteration.
  std::vector<double> costs;
  /// By rising thread count, from two; none has more threads than there are tasks for them.
  std::vector<Placement> placements;
};

/// Needs a graph whose false state is gone (`foldInit`, `localiseScratch`).
Partition partition(const StreamGraph &graph, const Rates &rates, const Settings &settings);

} // namespace costream
