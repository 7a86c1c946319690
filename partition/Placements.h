// Divides a program between threads, devices or processes. The runtime has no METIS and learns
// their number late, so it gets a choice.
#pragma once

#include "ir/Rates.h"
#include "partition/Balance.h"
#include "partition/Region.h"

namespace costream {

struct Placement {
  int parts = 1;
  int ratio = 1;           ///< Part 0 is for a site this many times as fast as each of the others.
  std::vector<int> partOf; ///< Indexed by region; -1 for one that it does not cover.
  Quality quality;         ///< Its cut is in bytes for one steady iteration.
};

/// Each list rises in parts, from two. None has more parts than regions to put in them.
struct Placements {
  std::vector<Placement> onThreads; ///< Of the host's regions.
  std::vector<Placement> onDevices; ///< Of the kernels.
  std::vector<Placement> onRanks;   ///< Of both.
};

/// `--parts`: a part for each node, before any are fused; all 0 without that flag. `work` is each
/// node's for one iteration, and the nodes of each set in `together` stay so.
std::vector<int> cutIntoParts(const StreamGraph &graph, const Rates &rates,
                              const std::vector<double> &work, const std::vector<bool> &onDevice,
                              const std::vector<std::vector<NodeId>> &together,
                              const Settings &settings);

/// `costs` has one for each region. A placement of every region in as many parts as `partOfNode`
/// follows that.
Placements place(const StreamGraph &graph, const Rates &rates, const std::vector<Region> &regions,
                 const std::vector<double> &costs, const std::vector<int> &partOfNode,
                 const Settings &settings);

} // namespace costream
