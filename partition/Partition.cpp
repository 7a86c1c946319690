#include "partition/Partition.h"

#include "partition/Balance.h"
#include "partition/Fusion.h"
#include "partition/Lockstep.h"
#include "partition/LoopedShape.h"
#include "partition/Sides.h"
#include "partition/Work.h"

#include <llvm/Support/ErrorHandling.h>

#include <map>

namespace costream {
namespace {

constexpr int threadCounts[] = {2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64};
constexpr int noRegion = -1;

std::vector<int> indexByNode(const StreamGraph &graph, const std::vector<Region> &regions) {
  std::vector<int> regionOf(graph.nodes.size(), noRegion);
  for (int region = 0; region < std::ssize(regions); ++region)
    for (const NodeId node : regions[region].nodes)
      regionOf[node] = region;
  return regionOf;
}

/// Gives the host each lockstep set, and by itself each node that is in no region.
void addHostRegions(const StreamGraph &graph, const std::vector<std::vector<NodeId>> &together,
                    std::vector<Region> &regions) {
  for (const std::vector<NodeId> &set : together)
    regions.push_back(makeRegion(graph, Region::Kind::Host, set));
  const std::vector<int> regionOf = indexByNode(graph, regions);
  for (NodeId node = 0; node < std::ssize(graph.nodes); ++node)
    if (regionOf[node] == noRegion)
      regions.push_back(makeRegion(graph, Region::Kind::Host, {node}));
}

/// Ties go to the region with the earliest node.
std::vector<Region> sortTopologically(const StreamGraph &graph, std::vector<Region> regions) {
  const std::vector<int> regionOf = indexByNode(graph, regions);
  std::vector<size_t> waitingFor;
  std::map<NodeId, int> ready;
  for (int region = 0; region < std::ssize(regions); ++region) {
    waitingFor.push_back(regions[region].inputs.size());
    if (waitingFor.back() == 0)
      ready[regions[region].nodes.front()] = region;
  }
  std::vector<Region> sorted;
  while (!ready.empty()) {
    sorted.push_back(std::move(regions[ready.extract(ready.begin()).mapped()]));
    for (const EdgeId edge : sorted.back().outputs)
      if (const int next = regionOf[graph.edges[edge].to]; --waitingFor[next] == 0)
        ready[regions[next].nodes.front()] = next;
  }
  if (sorted.size() != regions.size())
    llvm::report_fatal_error("the regions form a cycle");
  return sorted;
}

std::vector<Placement> placeOnThreads(const StreamGraph &graph, const Rates &rates,
                                      const Partition &partition) {
  WeightedGraph tasks;
  std::vector<int> regionOfTask;
  std::vector<int> taskOf(partition.regions.size(), noRegion);
  for (int id = 0; id < std::ssize(partition.regions); ++id) {
    const Region &region = partition.regions[id];
    if (region.kind != Region::Kind::Host || graph.nodes[region.nodes.front()].isPort())
      continue;
    taskOf[id] = static_cast<int>(regionOfTask.size());
    regionOfTask.push_back(id);
    tasks.weights.push_back(partition.costs[id]);
    for (const EdgeId edge : region.inputs)
      if (const int from = taskOf[partition.regionOf[graph.edges[edge].from]]; from != noRegion)
        tasks.links.push_back({from, taskOf[id], bytesPerIteration(graph, rates, edge)});
  }

  std::vector<Placement> placements;
  const auto taskCount = static_cast<int>(regionOfTask.size());
  for (const int count : threadCounts) {
    const int threads = std::min(count, taskCount);
    if (threads <= (placements.empty() ? 1 : placements.back().threads))
      break;
    placements.push_back({threads, std::vector<int>(partition.regions.size())});
    const std::vector<int> threadOfTask = balance(tasks, threads);
    for (int task = 0; task < taskCount; ++task)
      placements.back().threadOf[regionOfTask[task]] = threadOfTask[task];
  }
  return placements;
}

} // namespace

Partition partition(const StreamGraph &graph, const Rates &rates, const Settings &settings) {
  const std::vector<double> work = estimateWork(graph, rates);
  const std::vector<std::vector<NodeId>> together = findLockstepSets(graph);
  const ParallelForms forms = findParallelForms(graph, settings);
  const std::vector<bool> onDevice =
      chooseDeviceNodes(graph, rates, forms, work, together, settings);
  std::vector<Region> regions = formKernels(graph, rates, forms, onDevice, together, settings);
  shapeLoopedKernels(graph, regions, settings);
  addHostRegions(graph, together, regions);

  Partition result{.regions = sortTopologically(graph, std::move(regions))};
  result.regionOf = indexByNode(graph, result.regions);
  result.costs.resize(result.regions.size());
  for (size_t node = 0; node < graph.nodes.size(); ++node)
    if (const int id = result.regionOf[node]; result.regions[id].tiling)
      result.costs[id] = result.regions[id].work;
    else
      result.costs[id] += work[node];
  result.placements = placeOnThreads(graph, rates, result);
  return result;
}

} // namespace costream
