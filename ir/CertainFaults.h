// Finds at compile time the faults that every run would reach.
#pragma once

#include "ir/Interpreter.h"

namespace costream {

/// Runs the `init` and the first firing of each distinct operator, leaving out whatever depends on
/// input, on globals or on `random()`, and reports the faults that they reach. It works within a
/// step budget; what it misses is still caught when the program runs.
void checkCertainFaults(const StreamGraph &graph, Diagnostics &diags);

/// An error at the fault's place, with a note that names the instance. `when` is such as "in the
/// first firing of".
void reportFault(const StreamGraph &graph, const NodeFault &fault, std::string_view when,
                 Diagnostics &diags);

} // namespace costream
