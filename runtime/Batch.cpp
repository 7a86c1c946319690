#include "runtime/Batch.h"

namespace costream::runtime {
namespace {

/// A kernel's progress shows on its outputs or, if it has none, on its inputs. Calls
/// `visit(node, bytesPerFiring, advance)` for each such port.
template <typename Visitor>
void forEachPace(const Plan &plan, const Task &task, List<KernelPort> ports, Visitor visit) {
  if (ports.size() == 0) {
    visit(plan.indices[task.nodes][0], 1, 1);
    return;
  }
  const bool hasOutput = isOutputOf(plan, task, ports[ports.size() - 1]);
  for (const KernelPort &port : ports) {
    const Edge &edge = plan.edges[port.edge];
    if (!hasOutput)
      visit(edge.to, edge.pop * edge.tokenSize, port.advance);
    else if (isOutputOf(plan, task, port))
      visit(edge.from, edge.push * edge.tokenSize, port.advance);
  }
}

} // namespace

bool isOutputOf(const Plan &plan, const Task &task, const KernelPort &port) {
  const List<int32_t> nodes = plan.indices[task.nodes];
  return std::binary_search(nodes.begin(), nodes.end(), plan.edges[port.edge].from);
}

Interval tilesBetween(const Plan &plan, const Task &task, List<KernelPort> ports,
                      const Counts &before, const Counts &after) {
  Interval tiles;
  forEachPace(plan, task, ports, [&](int32_t node, int64_t bytes, int64_t advance) {
    tiles = hull(tiles, tilesHolding({before[node] * bytes, after[node] * bytes}, advance));
  });
  return tiles;
}

int64_t firstUnfinishedTile(const Plan &plan, const Task &task, List<KernelPort> ports,
                            const Counts &fired, const std::vector<bool> &finished) {
  int64_t tile = INT64_MAX;
  forEachPace(plan, task, ports, [&](int32_t node, int64_t bytes, int64_t advance) {
    if (!finished[node])
      tile = std::min(tile, fired[node] * bytes / advance);
  });
  return tile;
}

} // namespace costream::runtime
