// Cuts a period into phases of register clusters.
#pragma once

#include "partition/Coarsening.h"

namespace costream {

/// A phase takes in one level of operators after another, until its connected pieces no longer fit
/// in registers or a sliding window would make it compute too much twice. Gives the phases, the
/// buffers and the tables of a tiling, but not yet its size; or nothing, if one operator's pieces
/// are too large for a work-item or the whole is too much code.
std::optional<Tiling> cutIntoPhases(const Period &period, const ClusterLimits &limits,
                                    const Settings &settings);

} // namespace costream
