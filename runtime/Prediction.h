// What the cost model says about a run that has not started.
#pragma once

#include "runtime/Ports.h"
#include "runtime/Sites.h"

namespace costream::runtime {

/// Whether the model is to pick the device, as it does by default under `--target=auto`.
bool leavesDeviceOpen(const Plan &plan, const Options &options);

/// "host" or "gpu", whichever ends the run sooner. It loads no driver if the host would be done
/// before a GPU had started. Without `files`, the streams are endless and lie in memory.
std::string fasterDevice(const Plan &plan, const Options &options, const PortFiles *files);

/// For `--predict`: one JSON object.
std::string predictBench(const Plan &plan, const Options &options, const Sites &sites);

} // namespace costream::runtime
