#include "runtime/Shares.h"

#include <cmath>

namespace costream::runtime {

std::vector<int64_t> Shares::bytesToKeep(const Counts &fired,
                                         const std::vector<bool> &finished) const {
  // A reader that has finished needs nothing, or tokens would pile up while another input lasts.
  std::vector<int64_t> keep;
  keep.reserve(plan_.edges.size());
  for (const Edge &edge : plan_.edges) {
    const bool isTiled = isKernel(plan_.tasks[topology_.taskOf[edge.to]]);
    keep.push_back(isTiled             ? INT64_MAX
                   : finished[edge.to] ? bytesPushed(edge, fired)
                                       : bytesPopped(edge, fired));
  }
  for (int32_t task = int32_t(plan_.tasks.size()) - 1; task >= 0; --task)
    for (int32_t site = 0; site < std::ssize(sites_.all); ++site)
      if (isKernel(plan_.tasks[task]) && sites_.ofTask[task][site])
        keepForTiles(site, task, fired, finished, keep);
  return keep;
}

/// A kernel computes its first unfinished tile again, from the start.
void Shares::keepForTiles(int32_t site, int32_t id, const Counts &fired,
                          const std::vector<bool> &finished, std::vector<int64_t> &keep) const {
  const Task &task = plan_.tasks[id];
  const List<KernelPort> ports = sites_.all[site]->portsOf(task);
  int64_t tile = firstUnfinishedTile(plan_, task, ports, fired, finished);
  for (const KernelPort &port : ports)
    if (isRecomputed(id, port) && keep[port.edge] < INT64_MAX)
      tile = std::min(tile, keep[port.edge] / port.advance);
  for (const KernelPort &port : ports)
    if (tile < INT64_MAX && !isOutputOf(plan_, task, port))
      keep[port.edge] = std::clamp<int64_t>(tile * port.advance - port.lead, 0, keep[port.edge]);
}

bool goBackTo(int64_t position, const Edge &edge, Counts &first) {
  const bool moves = position < bytesPushed(edge, first);
  if (moves)
    first[edge.from] = position / (edge.push * edge.tokenSize);
  return moves;
}

Counts Shares::withHalo(Counts first, const std::vector<bool> &finished,
                        const std::vector<bool> &edges) const {
  for (bool hasMoved = true; hasMoved;) {
    hasMoved = false;
    const std::vector<int64_t> keep = bytesToKeep(first, finished);
    for (size_t edge = 0; edge < keep.size(); ++edge)
      hasMoved |= edges[edge] && goBackTo(keep[edge], plan_.edges[edge], first);
  }
  return first;
}

bool Shares::isRecomputed(int32_t task, const KernelPort &port) const {
  return sites_.ofTask[task].count() > 1 && topology_.edges[port.edge].route == Route::Device &&
         topology_.taskOf[plan_.edges[port.edge].from] == task;
}

Interval Shares::firingsAt(int32_t site, int32_t node, const Batch &batch) const {
  const SiteSet sharers = topology_.sitesOf(node);
  const Interval firings = batch.firings(node);
  if (!sharers[site] || sharers.count() == 1)
    return firings;
  const std::vector<double> &speeds = sites_.speeds;
  double earlier = 0;
  double total = 0;
  int32_t fastest = -1;
  for (int32_t other = 0; other < std::ssize(sites_.all); ++other) {
    if (!sharers[other])
      continue;
    earlier = other == site ? total : earlier;
    total += speeds[other];
    fastest = fastest < 0 || speeds[other] > speeds[fastest] ? other : fastest;
  }
  if (double(firings.size()) < LeastDivided * batchSize_ * double(plan_.nodes[node].repetitions))
    return site == fastest ? firings : Interval{firings.end, firings.end};
  auto cut = [&](double speed) {
    return firings.begin + std::llround(double(firings.size()) * (speed / total));
  };
  return {cut(earlier), cut(earlier + speeds[site])};
}

void Shares::divide(Batch &batch) const {
  batch.shares.resize(sites_.all.size());
  for (int32_t site = 0; site < std::ssize(sites_.all); ++site)
    findShare(site, batch, batch.shares[site]);
}

void Shares::findShare(int32_t site, const Batch &batch, Share &share) const {
  share.before.resize(plan_.nodes.size());
  share.after.resize(plan_.nodes.size());
  for (int32_t node = 0; node < std::ssize(plan_.nodes); ++node) {
    const Interval firings = firingsAt(site, node, batch);
    share.before[node] = firings.begin;
    share.after[node] = firings.end;
  }
  share.tiles.assign(plan_.tasks.size(), {});
  share.read.assign(plan_.edges.size(), {});
  share.kept.assign(plan_.edges.size(), {});
  for (int32_t task = int32_t(plan_.tasks.size()) - 1; task >= 0; --task)
    if (isKernel(plan_.tasks[task]) && sites_.ofTask[task][site])
      findTiles(site, task, batch, share);
}

/// Needs those of the tasks downstream.
void Shares::findTiles(int32_t site, int32_t id, const Batch &batch, Share &share) const {
  const Task &task = plan_.tasks[id];
  const List<KernelPort> ports = sites_.all[site]->portsOf(task);
  Interval &tiles = share.tiles[id];
  tiles = tilesBetween(plan_, task, ports, share.before, share.after);
  for (const KernelPort &port : ports)
    if (isRecomputed(id, port)) {
      const Interval existing{0, bytesPushed(plan_.edges[port.edge], batch.after)};
      tiles = hull(tiles, tilesHolding(overlap(share.read[port.edge], existing), port.advance));
    }
  for (const KernelPort &port : ports) {
    if (isOutputOf(plan_, task, port))
      continue;
    share.read[port.edge] = bytesTouched(port, tiles);
    if (sites_.ofTask[id].count() == 1)
      share.kept[port.edge] = {batch.keep[port.edge],
                               bytesPushed(plan_.edges[port.edge], batch.before)};
  }
}

} // namespace costream::runtime
