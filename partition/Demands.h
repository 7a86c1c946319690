// What the launches of a kernel ask of a device.
#pragma once

#include "ir/Rates.h"
#include "partition/Region.h"
#include "runtime/model/Demand.h"

namespace costream {

/// One for each launch of `region`, in a steady iteration. Empty for a host region.
std::vector<runtime::Demand> demandsOf(const StreamGraph &graph, const Rates &rates,
                                       const Region &region);

} // namespace costream
