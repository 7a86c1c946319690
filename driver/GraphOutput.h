// `costreamc graph`.
#pragma once

#include "driver/Passes.h"

namespace costream::driver {

/// The extension of `path` gives the format. A .svg or .dot file is folded for people to read; a
/// .json file has every node.
void writeGraph(const ScheduledProgram &program, const std::string &path);

} // namespace costream::driver
