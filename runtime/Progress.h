// The line on a terminal that says how far a long run has come.
#pragma once

#include "runtime/Ports.h"

#include <thread>

namespace costream::runtime {

/// Shows the line during its life, unless that would mix with the program's own output.
class Progress {
public:
  Progress(const Plan &plan, const Options &options, const PortFiles &files);

private:
  std::jthread thread_;
};

} // namespace costream::runtime
