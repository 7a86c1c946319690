// What the generated code of a library takes from the runtime. As light as Plan.h.
#pragma once

#define COSTREAM_NO_WRAPPER
#include "runtime/costream.h"

namespace costream::runtime {

/// They need a `costream_program` whose `plan` is a `Plan`. Its inputs, its outputs and its externs
/// are each in the plan's order.
extern const costream_functions libraryFunctions;

} // namespace costream::runtime
