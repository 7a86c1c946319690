// Runs the blocks of a trace one after another, on numbers.
#pragma once

#include "transform/Trace.h"

#include <functional>

namespace costream {

struct TraceRun {
  int64_t blocks = 0;
  std::vector<Value> state; ///< Before the first block. A scan brings its own.
  /// What `load` finds in the window of block number `block`.
  std::function<Value(const Term &load, int64_t block)> input;
  /// May change the value of each term.
  std::function<void(const Term &, Value &)> adjust;
};

/// Gives each scalar of each output, in order.
std::vector<Value> runTrace(const Trace &trace, const TraceRun &run);

} // namespace costream
