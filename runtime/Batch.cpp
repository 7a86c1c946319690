#include "runtime/Batch.h"

namespace costream::runtime {
namespace {

/// A kernel's progress shows on its outputs or, if it has none, on its inputs. Calls
/// `visit(node, bytesPerFiring, advance)` for each such port.
template <typename Visitor>
void forEachPace(const Plan &plan, const Task &task, Visitor visit) {
  const List<KernelPort> ports = portsOf(plan, task);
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

Interval tilesBetween(const Plan &plan, const Task &task, const Counts &before,
                      const Counts &after) {
  Interval tiles;
  forEachPace(plan, task, [&](int32_t node, int64_t bytes, int64_t advance) {
    if (after[node] > before[node])
      tiles = hull(tiles,
                   {before[node] * bytes / advance, (after[node] * bytes + advance - 1) / advance});
  });
  return tiles;
}

std::vector<int64_t> bytesToKeep(const Plan &plan, const Counts &fired,
                                 const std::vector<bool> &finished) {
  // A reader that has finished needs nothing, or tokens would pile up while another input lasts.
  std::vector<int64_t> keep;
  keep.reserve(plan.edges.size());
  for (const Edge &edge : plan.edges)
    keep.push_back(finished[edge.to] ? bytesPushed(edge, fired) : bytesPopped(edge, fired));

  // A kernel computes its first unfinished tile again, from the start.
  for (const Task &task : plan.tasks) {
    if (task.kind != Task::Kind::Kernel)
      continue;
    int64_t tile = INT64_MAX;
    forEachPace(plan, task, [&](int32_t node, int64_t bytes, int64_t advance) {
      if (!finished[node])
        tile = std::min(tile, fired[node] * bytes / advance);
    });
    for (const KernelPort &port : portsOf(plan, task))
      if (!isOutputOf(plan, task, port))
        keep[port.edge] =
            tile == INT64_MAX ? INT64_MAX : std::max<int64_t>(tile * port.advance - port.lead, 0);
  }
  return keep;
}

} // namespace costream::runtime
