// State that is a function of the block's number.
#pragma once

#include "transform/Dataflow.h"

namespace costream {

struct Counter {
  Use value;
  /// Finding it takes a step for each of its bits, which a longer block would share.
  bool isCostly = false;
};

/// The value of the state that `state` loads, in `builder`, if `next` is a wrapping integer's
/// `a * state + c` or adds ones to a float. Both are terms of `block`.
std::optional<Counter> solveCounter(const Dataflow &block, Use state, Use next, Value initial,
                                    DataflowBuilder &builder);

/// The low bits that `term` keeps of its first operand, if it clears the others.
std::optional<int> bitsKept(const Dataflow &block, const Term &term);

} // namespace costream
