#include "runtime/Faults.h"

#include <algorithm>

namespace costream::runtime {

void Faults::report(int32_t node, int64_t firing, int32_t site) {
  const Turn turn{iterationOf(plan_.nodes[node], firing), node};
  const std::lock_guard lock(mutex_);
  if (turn > turn_ || (turn == turn_ && firing >= firing_))
    return;
  turn_ = turn;
  firing_ = firing;
  site_ = site;
  any_ = true;
}

std::optional<Faults::Found> Faults::first() const {
  const std::lock_guard lock(mutex_);
  return any_ ? std::optional(Found{turn_.node, firing_, site_}) : std::nullopt;
}

void Faults::report(std::optional<Found> found) {
  if (found)
    report(found->node, found->firing, found->site);
}

Turn Faults::turn() const {
  const std::lock_guard lock(mutex_);
  return turn_;
}

int64_t Faults::allowed(int32_t node, int64_t firings) const {
  if (!any_)
    return firings;
  const std::lock_guard lock(mutex_);
  if (node == turn_.node)
    return std::min(firings, firing_);
  return std::min(firings, firingsBefore(plan_.nodes[node], turn_.iteration + (node < turn_.node)));
}

Interval Faults::allowed(const Task &task, List<KernelPort> ports, const Batch &batch,
                         Interval tiles) const {
  if (!any_)
    return tiles;
  Counts after = batch.after;
  for (const int32_t node : plan_.indices[task.nodes])
    after[node] = allowed(node, after[node]);
  return overlap(tiles, {0, tilesBetween(plan_, task, ports, Counts(after.size()), after).end});
}

void Faults::throwIfAny() const {
  const std::lock_guard lock(mutex_);
  if (any_)
    throw ProgramFault(plan_.faultSites[site_]);
}

} // namespace costream::runtime
