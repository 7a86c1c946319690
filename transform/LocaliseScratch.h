// Finds the state that carries nothing from one firing to the next.
#pragma once

#include "ir/StreamGraph.h"

namespace costream {

/// Makes a `Local` of each state variable that every firing writes before it reads. Does most
/// after `foldInit`, which fixes loop bounds and empties `init`.
StreamGraph localiseScratch(StreamGraph graph);

} // namespace costream
