// Updates whose order does not matter: sums, extremes, and counts in a histogram.
#pragma once

#include "transform/loops/Counted.h"

namespace costream::loops {

/// A scalar that is only ever combined with values by one operation.
struct Update {
  ExprRef place;
  /// `Less` and `Greater` stand for `if (x < place) place = x` on floats, which skips a NaN.
  Op op = Op::Add;
};

/// The distinct updates of `variable` in `code`, if it mentions the variable in no other way.
std::optional<std::vector<Update>> findUpdates(const Block &code, const VariableRef &variable);

/// `loop` as a loop over `parts`, each of which takes every `parts`-th iteration and has
/// accumulators of its own, followed by a loop that combines those in order. The places of
/// `accumulators` must be the same in every iteration, and apart. The loop within a part, if there
/// is one, runs over `inner`.
struct SplitLoop {
  Block code;
  VariableRef inner;
};
SplitLoop splitReduction(const Stmt &loop, const std::vector<Update> &accumulators, int64_t parts);

/// A `Call` of this adds its argument to its `result`, while other work-items do the same.
const Function &atomicAdd();
/// Whether `update` can be such a call.
bool suitsAtomicAdd(const Update &update);
/// Needs every update of `variables` in `code` to suit.
Block makeAtomic(Block code, const Variables &variables);

} // namespace costream::loops
