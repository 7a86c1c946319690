// `costreamc explain`: where each operator runs, and why.
#pragma once

#include "driver/Passes.h"

namespace costream::driver {

/// A paragraph for each kernel and each host operator, in the order of the pipeline. Those that
/// differ only in their parameters share one. `diags` is only asked for source positions.
std::string explain(const ScheduledProgram &program, const Settings &settings,
                    const Diagnostics &diags);

} // namespace costream::driver
