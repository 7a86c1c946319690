// Groups the nodes that run on the device into kernels.
#pragma once

#include "ir/Rates.h"
#include "ir/Settings.h"
#include "partition/Region.h"

namespace costream {

/// Covers the nodes marked in `onDevice`, which are routers and operators with no state, effect or
/// pointer. Leaves out a router that no kernel can hold; the host runs that. The kernels and the
/// remaining nodes form no cycle, even if the nodes of `together` (each set already closed under
/// paths between its members) are merged.
std::vector<Region> formKernels(const StreamGraph &graph, const Rates &rates,
                                const std::vector<bool> &onDevice,
                                const std::vector<std::vector<NodeId>> &together,
                                const Settings &settings);

} // namespace costream
