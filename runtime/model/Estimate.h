// The cost model: how long each piece of a plan takes, in seconds for one steady iteration.
#pragma once

#include "runtime/Plan.h"
#include "runtime/model/Speeds.h"

namespace costream::runtime {

/// For each operation that the compiler counts in code that keeps its loops.
constexpr double CyclesPerOperation = 0.35;

/// The compiler chooses shapes by this too.
double secondsOf(const Demand &demand, const DeviceSpeeds &device);

/// Of a kernel task's launches, without their overheads.
double secondsOnDevice(const Plan &plan, const Task &task, const DeviceSpeeds &device);

/// Of a host task, or of a kernel task's native code, on one core.
double secondsOnHost(const Plan &plan, const Task &task, const HostSpeeds &host);

/// Of scalar code on one core.
double secondsOfOperations(double operations, const HostSpeeds &host);

/// For bytes that go up and down at once, through pinned memory.
double secondsOnLink(double up, double down, const DeviceSpeeds &device);

} // namespace costream::runtime
