// Cuts the work of one work-item out of a period.
#pragma once

#include "partition/Period.h"
#include "partition/Tiling.h"

namespace costream {

struct Address {
  int32_t buffer = 0;
  int64_t offset = 0;
};

/// A period as one phase sees it: the terms below `firstLevel` are already in memory.
struct PhaseView {
  const Period &period;
  const std::vector<Buffer> &buffers;
  const std::vector<Address> &addresses; ///< Of those terms.
  int32_t firstLevel = 1;

  bool computes(TermId term) const { return period.level[term] >= firstLevel; }
};

/// Numbered by a walk from its stores, with a term for each use of a constant, so that clusters of
/// one form match term for term.
struct Cluster {
  Dataflow flow;
  std::vector<Use> sources; ///< What each term is in the period.
};

/// Everything that `stores` need in `periods` consecutive periods. What they need of other
/// clusters of the same phase is computed again.
Cluster extractCluster(const PhaseView &view, std::span<const Store> stores, int64_t periods);

struct TermOrder {
  std::vector<TermId> terms;
  int registers = 0; ///< The most 32-bit values alive at once.
};

/// The source's order if that needs few registers, or else whichever of several needs fewest.
TermOrder orderTerms(const Cluster &cluster);
/// All the orders that it chooses from.
std::vector<TermOrder> listOrders(const Cluster &cluster);

} // namespace costream
