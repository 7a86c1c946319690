// The tasks of other ranks, as a site. Reading an edge is sending it, and writing one receiving it.
#pragma once

#include "runtime/Sites.h"
#include "runtime/ranks/Messenger.h"

namespace costream::runtime::ranks {

/// The bytes of one batch that go to another rank on one edge, or come from it.
struct Crossing {
  int rank = 0;
  Interval bytes;
};

using CrossingFinder = std::function<Crossing(int32_t edge, const Batch &)>;

/// How one site's code divides each task's streams into tiles.
using Tiling = std::vector<std::vector<KernelPort>>;

Tiling tilingAt(const Plan &plan, const Sites &sites, size_t site);

/// Moves the tasks that are not `here` to a new site, and drops the sites that are left with none.
/// With `tilings`, the executor keeps all the input that any of them needs to start afresh on any
/// batch.
void moveElsewhere(const Plan &plan, Sites &sites, const std::vector<bool> &here,
                   Messenger &messenger, CrossingFinder findCrossing, std::vector<Tiling> tilings);

} // namespace costream::runtime::ranks
