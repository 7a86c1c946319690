// Cuts a period into launches that meet in global memory.
#pragma once

#include "partition/Period.h"

namespace costream {

/// One period for each run of levels between `Break::Launch`es. Needs no shift to be negative.
/// Each takes the inputs, then the one output of each earlier launch. The last has the outputs.
std::vector<Period> cutIntoLaunches(const Period &period);

} // namespace costream
