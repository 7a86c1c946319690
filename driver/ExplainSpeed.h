// What the cost model expects of a kernel.
#pragma once

#include "driver/Passes.h"

namespace costream::driver {

/// The busiest resource of an OpenCL kernel on the model's device, and the rate that follows.
std::string describeBound(const ScheduledProgram &program, const Region &region);

} // namespace costream::driver
