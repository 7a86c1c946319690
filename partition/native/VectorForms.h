// Merges the atoms of a phase into clusters that suit a core's registers, and orders their terms.
#pragma once

#include "partition/native/CoreModel.h"

namespace costream {

/// Merging stops at this many operations, past which code outgrows the cache of decoded ones.
constexpr int64_t mostClusterOperations = 1100;

int64_t countOperations(const Dataflow &flow);

/// The clusters of a phase, and what they take in one tile.
struct Clusters {
  std::vector<StoreGroup> groups;
  double cycles = 0;
};

/// Merges atoms of one shape at some stride, so that they share loads and their chains of
/// operations overlap. That blocks a filter or a matrix product in registers.
Clusters mergeAtoms(const PhaseView &view, std::span<const StoreGroup> atoms,
                    const core::Lanes &lanes, const Settings &settings);

std::vector<VectorForm> findVectorForms(const PhaseView &view, std::span<const StoreGroup> groups,
                                        const core::Lanes &lanes);

} // namespace costream
