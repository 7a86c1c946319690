// Decides how much one work-item does.
#pragma once

#include "partition/Forms.h"

namespace costream {

/// What a cluster may grow to by choice.
struct ClusterLimits {
  /// Past this, a unit holds too few work-items to hide latency.
  int registers = 80;
  /// Past this, code outgrows the instruction cache.
  double arithmetic = 2048;
  /// Its share of a buffer, which limits the work-items that local memory can serve.
  double footprint = 288;
  int64_t periods = INT64_MAX; ///< In one step.
  /// Merging levels need not stop where coarsening does, since it saves a trip through memory.
  double mergedArithmetic = 4096;
  double mergedLoadBytes = 1024;
  /// A step has to fit in a tile, if the tile has to fit in local memory.
  int64_t localStepBytes = 4096;
};

/// The clusters of one step of a phase.
struct Coarsening {
  std::vector<StoreGroup> groups;
  int64_t periods = 1;
  double cost = 0; ///< Of one period, apart from global traffic.
};

/// Merges `atoms`, which share no arithmetic, so that they share loads and use wide accesses: with
/// their neighbours at some stride within a period, and with themselves in the next periods.
Coarsening coarsen(const PhaseView &view, std::vector<StoreGroup> atoms,
                   const ClusterLimits &limits, const Settings &settings);

} // namespace costream
