// The software pipeline: at step t, stage s works on batch t - s.
#pragma once

#include "partition/Partition.h"

namespace costream {

struct Schedule {
  /// Indexed by region. A region's stage is later than those of its producers, with a stage left
  /// between them for the transfer where one is on the host and the other on the device.
  std::vector<int> stages;
  /// Indexed by `EdgeId`: how many batches the edge holds at once. 0 for an edge inside a region.
  std::vector<int> slots;
};

Schedule schedule(const StreamGraph &graph, const Partition &partition);

} // namespace costream
