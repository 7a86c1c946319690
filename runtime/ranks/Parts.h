// A run in which the leader plans every batch and does all input and output, and tokens cross
// between ranks as messages.
#pragma once

#include "runtime/ranks/Roster.h"
#include "runtime/ranks/Run.h"

namespace costream::runtime::ranks {

/// All ranks call it. Gives the leader's report.
std::string executeParts(const Run &run, const Roster &roster, Sites sites);

} // namespace costream::runtime::ranks
