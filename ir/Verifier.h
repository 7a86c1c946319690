// Checks the rules that the headers of this folder state, so that a pass that breaks one is caught
// at once. What it finds is a bug in the compiler, never in the user's program.
#pragma once

#include "ir/StreamGraph.h"

namespace costream {

/// Describes the first broken rule, if there is one. Takes time linear in the graph.
std::optional<std::string> verify(const StreamGraph &graph);

} // namespace costream
