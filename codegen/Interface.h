// What a library shows its callers: its ports and `extern` variables.
#pragma once

#include "ir/StreamGraph.h"

namespace costream {

/// The one symbol that the library `name` exports.
std::string entryOf(std::string_view name);

/// Defines that function, for a host program that has a function `describePlan`.
std::string printEntry(const StreamGraph &graph, std::string_view name);

/// The declarations that follow runtime/costream.h in the library's header, for C and C++.
std::string printDeclarations(const StreamGraph &graph, std::string_view name);

} // namespace costream
