// Runs a test graph's plan through costream.h.
#pragma once

#include "tests/runtime/TestGraph.h"

#include <random>

namespace costream::runtime {

/// Pushes and pulls chunks of random sizes, on the ports in random order, after an abandoned
/// stream and a reset. With a queue, half of the chunks are OpenCL buffers. Without one, `devices`
/// may name some.
Outcome runAsLibrary(const Plan &plan, const std::vector<Tokens> &inputs, std::mt19937 &random,
                     bool withQueue, const char *devices);

} // namespace costream::runtime
