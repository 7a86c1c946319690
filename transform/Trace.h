// Runs one firing on symbolic tokens, which recovers what it computes whatever its spelling.
#pragma once

#include "transform/Dataflow.h"

namespace costream {

/// One firing with its loops unrolled, its calls inlined and its branches turned into selects.
struct Trace {
  /// Loads read the input windows. There is a store for each scalar of each output, in order.
  Dataflow flow;
  /// The constant arrays that it indexes by data, end to end.
  Bytes tables;
};

/// Gives nothing if the firing has state or effects, loops for a time that data decides, has an
/// index or a divisor that cannot be proved safe, or is too long to unroll.
std::optional<Trace> traceFiring(const Operator &op);

/// For each variable of `op.state`, whether a firing may read what was there before it.
std::vector<bool> readsEarlierState(const Operator &op);

} // namespace costream
