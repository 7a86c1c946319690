// Measures whether regrouping a recurrence has cost accuracy.
#pragma once

#include "transform/Trace.h"

namespace costream {

/// Whether `parallel`, which `removeState` made of `block`, differs from it on trial input by no
/// more than a few times the rounding error of `block` itself. A filter of high order in direct
/// form can fail: the rounding of its sums is magnified twice. So can the logarithm of an
/// envelope, which in silence drops to zero where it would have faded.
bool roundsAlike(const Trace &block, const Trace &parallel, const BlockRequest &request);

/// Whether the outputs of `block` stay finite if the `fading` scalars reach zero, as they do in a
/// scan. In the source, rounding holds them a little above it.
bool survivesSilence(const Trace &block, std::span<const int64_t> fading,
                     const BlockRequest &request);

} // namespace costream
