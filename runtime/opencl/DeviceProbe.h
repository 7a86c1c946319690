// Measures an OpenCL device and its link, in about a second.
#pragma once

#include "runtime/model/Speeds.h"
#include "runtime/opencl/DeviceChoice.h"

namespace costream::runtime {

/// From the cache, if they are there. Throws `Error`.
DeviceSpeeds speedsOf(const FoundDevice &device);

} // namespace costream::runtime
