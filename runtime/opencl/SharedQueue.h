// The OpenCL queue that the caller of a library lends it.
#pragma once

#include "runtime/Caller.h"
#include "runtime/opencl/OpenCL.h"

namespace costream::runtime {

/// Throws `UsageError` if it is out of order.
std::unique_ptr<CallerQueue> adoptQueue(cl_command_queue queue);
/// Needs a result of `adoptQueue`.
const cl::CommandQueue &handleOf(const CallerQueue &queue);

} // namespace costream::runtime
