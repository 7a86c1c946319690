// Runs a plan: sizes its batches and buffers, and wires its tasks into a pipeline.
#pragma once

#include "runtime/DeviceChoice.h"
#include "runtime/Ports.h"

namespace costream::runtime {

class Trace;

/// Runs every `init` and every firing that is due, or under `--bench` prints the measurement.
/// Needs a `device` if the plan has kernels. Commits no file. Throws `Error`.
void execute(const Plan &plan, const Options &options, const PortFiles &files,
             const FoundDevice *device, Trace *trace);

} // namespace costream::runtime
