// Cuts a program into regions, and decides where each runs.
#pragma once

#include "ir/Rates.h"
#include "ir/Settings.h"
#include "partition/Placements.h"

namespace costream {

struct Partition {
  /// They cover the graph, in a topological order. A port is a region of its own. Any other `Host`
  /// region is one node, or else nodes that share globals and so advance in lockstep.
  std::vector<Region> regions;
  std::vector<int> regionOf; ///< Indexed by `NodeId`.
  /// Each region's estimated operations in one steady iteration.
  std::vector<double> costs;
  Placements placements;
  std::optional<Placement> cut; ///< The one that `--parts` asks for.

  /// Whether `cut` puts the two regions in different parts.
  bool separates(int a, int b) const {
    return cut && std::min(cut->partOf[a], cut->partOf[b]) >= 0 && cut->partOf[a] != cut->partOf[b];
  }
};

/// Needs a graph whose false state is gone (`foldInit`, `localiseScratch`).
Partition partition(const StreamGraph &graph, const Rates &rates, const Settings &settings);

} // namespace costream
