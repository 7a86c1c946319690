// Cuts a period into the phases of a native kernel.
#pragma once

#include "partition/native/CoreModel.h"

namespace costream {

/// A phase takes in one level after another, for as long as that beats a trip through the cache.
/// Gives the phases and the buffers of a plan, but not yet their layout; or nothing, if they have
/// over `maxTerms` operations.
std::optional<VectorPlan> cutIntoVectorPhases(const Period &period, const core::Lanes &lanes,
                                              int64_t maxTerms, const Settings &settings);

} // namespace costream
