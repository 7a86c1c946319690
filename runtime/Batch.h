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

struct Batch {
  int64_t number = 0;
  Counts before;
  Counts after;
  std::vector<bool> finished; ///< The nodes that have no firing in any later batch.
  /// For each edge, the first byte that this batch or a later one will read.
  std::vector<int64_t> keep;

  Interval firings(int32_t node) const { return {before[node], after[node]}; }
  Interval newBytes(const Edge &edge) const {
    return {bytesPushed(edge, before), bytesPushed(edge, after)};
  }
};

/// `Batch::keep` for the batch that follows these counts.
std::vector<int64_t> bytesToKeep(const Plan &plan, const Counts &fired,
                                 const std::vector<bool> &finished);

/// The tiles of the kernel `task` that hold a token made between the two counts.
Interval tilesBetween(const Plan &plan, const Task &task, const Counts &before,
                      const Counts &after);

inline Interval bytesTouched(const KernelPort &port, Interval tiles) {
  if (tiles.empty())
    return {};
  return {tiles.begin * port.advance - port.lead,
          (tiles.end - 1) * port.advance - port.lead + port.reach};
}

/// Whether `port` of the kernel `task` is one that it writes.
bool isOutputOf(const Plan &plan, const Task &task, const KernelPort &port);

inline List<KernelPort> portsOf(const Plan &plan, const Task &task) {
  return plan.kernelPorts[plan.kernels[task.kernel].ports];
}

} // namespace costream::runtime
