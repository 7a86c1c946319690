// Measures the host's cores and memory, in a few tenths of a second.
#pragma once

#include "runtime/model/Speeds.h"

namespace costream::runtime {

HostSpeeds probeHost();

} // namespace costream::runtime
