#include "schedule/Schedule.h"

#include <algorithm>

namespace costream {

Schedule schedule(const StreamGraph &graph, const Partition &partition) {
  Schedule result{.stages = std::vector<int>(partition.regions.size()),
                  .slots = std::vector<int>(graph.edges.size())};
  auto isHost = [&](size_t region) { return partition.regions[region].kind == Region::Kind::Host; };
  for (size_t region = 0; region < partition.regions.size(); ++region) {
    const std::vector<EdgeId> &inputs = partition.regions[region].inputs;
    int &stage = result.stages[region];
    for (const EdgeId edge : inputs) {
      const int producer = partition.regionOf[graph.edges[edge].from];
      const bool isTransfer = isHost(producer) != isHost(region) ||
                              (!isHost(region) && partition.separates(producer, int(region)));
      const int distance = isTransfer ? 2 : static_cast<int>(isHost(region));
      stage = std::max(stage, result.stages[producer] + distance);
    }
    for (const EdgeId edge : inputs)
      result.slots[edge] = stage - result.stages[partition.regionOf[graph.edges[edge].from]] + 1;
  }
  return result;
}

} // namespace costream
