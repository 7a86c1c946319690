// `costreamc explain --stats`: which optimisations apply to a program.
#pragma once

#include "driver/Passes.h"

namespace costream::driver {

/// A line for each optional step: 1 if the generated code differs without it, and else 0. So no
/// pass keeps a count, and work that a search tries and drops is not counted. Then a line for each
/// kind of state, with the number of operators that ran in parallel because it was removed.
std::string listStatistics(const CheckedProgram &program, const Request &request,
                           Diagnostics &diags);

} // namespace costream::driver
