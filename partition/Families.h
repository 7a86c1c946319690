// Sorts the clusters of a phase by their shape, and merges them.
#pragma once

#include "partition/Cluster.h"

namespace costream {

/// The stores of one cluster, in one period.
using StoreGroup = std::vector<Store>;

/// An offset or a constant's bits, for each instance of a form.
using Column = std::vector<int64_t>;

/// Clusters of one shape.
struct Family {
  Cluster first;
  std::vector<Column> leaves; ///< By term.
  std::vector<Column> stores;
  std::vector<size_t> members; ///< Among the groups.
};

/// Of the clusters that `groups` give over `periods` periods.
std::vector<Family> findFamilies(const PhaseView &view, std::span<const StoreGroup> groups,
                                 int64_t periods);

bool varies(const Column &column);

/// The prime numbers of groups that can be merged at `stride` with none left over.
std::vector<size_t> factorsFor(size_t count, size_t stride);

/// Makes one group of each `factor` that lie `stride` apart. At a stride of one, the last may have
/// fewer.
std::vector<StoreGroup> mergeGroups(const std::vector<StoreGroup> &groups, size_t stride,
                                    size_t factor);

} // namespace costream
