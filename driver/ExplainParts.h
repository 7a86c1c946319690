// How a program divides between several devices or ranks.
#pragma once

#include "driver/Passes.h"

namespace costream::driver {

/// Its balance and the bytes that it cuts, in a line.
std::string summarise(const Placement &placement);

/// A paragraph on each part that `--parts` cut, or else on the placements in a few numbers of
/// parts.
std::string explainParts(const ScheduledProgram &program);

} // namespace costream::driver
