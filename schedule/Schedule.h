// The software pipeline: at step t, stage s works on batch t - s.
#pragma once

#include "partition/Partition.h"

namespace costream {

struct Schedule {
  /// Indexed by region. A host region is a stage after its producers. Kernels that feed each other
  /// share a stage, since the device runs them in order, and a transfer has a stage to itself, as
  /// between the kernels of two parts.
  std::vector<int> stages;
  /// Indexed by `EdgeId`: how many batches the edge holds at once. 0 for an edge inside a region.
  std::vector<int> slots;
};

Schedule schedule(const StreamGraph &graph, const Partition &partition);

} // namespace costream
