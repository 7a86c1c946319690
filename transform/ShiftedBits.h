// Follows single bits, to see those of an integer leave it as they would a shift register.
#pragma once

#include "transform/Dataflow.h"

namespace costream {

/// For each term of `flow`, the mask of its bits that may depend on the term `source`.
std::vector<uint64_t> findBitsFrom(const Dataflow &flow, TermId source);

} // namespace costream
