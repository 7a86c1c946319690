// Groups the nodes that run on the device into kernels.
#pragma once

#include "ir/Rates.h"
#include "ir/Settings.h"
#include "partition/Region.h"
#include "transform/ParallelForm.h"

namespace costream {

/// Covers the nodes marked in `onDevice`: routers, and operators that have a parallel form or suit
/// a looped kernel. Leaves out what no kernel can hold; the host runs that. The kernels and the
/// remaining nodes form no cycle, even if the nodes of `together` (each set already closed under
/// paths between its members) are merged. No kernel holds nodes that differ in `partOf`.
std::vector<Region> formKernels(const StreamGraph &graph, const Rates &rates,
                                const ParallelForms &forms, const std::vector<bool> &onDevice,
                                const std::vector<int> &partOf,
                                const std::vector<std::vector<NodeId>> &together,
                                const Settings &settings);

} // namespace costream
