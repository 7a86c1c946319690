// One batch of the pipeline: the firings that it holds, and the bytes and tiles that they touch.
#pragma once

#include "runtime/Firings.h"

#include <algorithm>

namespace costream::runtime {

/// A half-open range of firings, tiles, or bytes of a stream.
struct Interval {
  int64_t begin = 0;
  int64_t end = 0;

  bool empty() const { return end <= begin; }
  int64_t size() const { return empty() ? 0 : end - begin; }
};

/// The smallest interval that holds both.
inline Interval hull(Interval a, Interval b) {
  if (a.empty() || b.empty())
    return a.empty() ? b : a;
  return {std::min(a.begin, b.begin), std::max(a.end, b.end)};
}

inline Interval overlap(Interval a, Interval b) {
  return {std::max(a.begin, b.begin), std::min(a.end, b.end)};
}

/// One site's part of a batch. It is all of it, for a task that no other site shares.
struct Share {
  /// The firings that the site answers for.
  Counts before;
  Counts after;
  /// For each of its kernel tasks: the tiles that hold those, and any that it must compute again.
  std::vector<Interval> tiles;
  /// For each input edge of those: the bytes that the tiles touch, which need not all exist.
  std::vector<Interval> read;
  /// Likewise, the old bytes that it still needs and will not compute again.
  std::vector<Interval> kept;

  Interval owed(const Edge &edge) const {
    return {bytesPushed(edge, before), bytesPushed(edge, after)};
  }
};

struct Batch {
  int64_t number = 0;
  Counts before;
  Counts after;
  std::vector<bool> finished; ///< The nodes that have no firing in any later batch.
  /// For each edge, the first byte that this batch or a later one will read.
  std::vector<int64_t> keep;
  std::vector<Share> shares; ///< For each site.

  Interval firings(int32_t node) const { return {before[node], after[node]}; }
  Interval newBytes(const Edge &edge) const {
    return {bytesPushed(edge, before), bytesPushed(edge, after)};
  }
};

inline Interval tilesHolding(Interval bytes, int64_t advance) {
  return bytes.empty() ? Interval{}
                       : Interval{bytes.begin / advance, (bytes.end + advance - 1) / advance};
}

/// The tiles of the kernel `task` that hold a token made between the two counts.
Interval tilesBetween(const Plan &plan, const Task &task, List<KernelPort> ports,
                      const Counts &before, const Counts &after);
/// `INT64_MAX` if the kernel will never fire again.
int64_t firstUnfinishedTile(const Plan &plan, const Task &task, List<KernelPort> ports,
                            const Counts &fired, const std::vector<bool> &finished);

inline Interval bytesTouched(const KernelPort &port, Interval tiles) {
  if (tiles.empty())
    return {};
  return {tiles.begin * port.advance - port.lead,
          (tiles.end - 1) * port.advance - port.lead + port.reach};
}

/// Whether `port` of the kernel `task` is one that it writes.
bool isOutputOf(const Plan &plan, const Task &task, const KernelPort &port);

/// Those of the OpenCL kernel.
inline List<KernelPort> portsOf(const Plan &plan, const Task &task) {
  return plan.kernelPorts[plan.kernels[task.kernel].ports];
}

} // namespace costream::runtime
