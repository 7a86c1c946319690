#include "partition/Region.h"

#include <algorithm>

namespace costream {

Region makeRegion(const StreamGraph &graph, Region::Kind kind, std::vector<NodeId> nodes) {
  Region region{.kind = kind, .nodes = std::move(nodes)};
  auto isOutside = [&](NodeId node) {
    return !std::binary_search(region.nodes.begin(), region.nodes.end(), node);
  };
  for (NodeId node : region.nodes) {
    for (EdgeId edge : graph.nodes[node].inputs)
      if (isOutside(graph.edges[edge].from))
        region.inputs.push_back(edge);
    for (EdgeId edge : graph.nodes[node].outputs)
      if (isOutside(graph.edges[edge].to))
        region.outputs.push_back(edge);
  }
  return region;
}

} // namespace costream
