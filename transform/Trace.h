// Runs firings on symbolic tokens, which recovers what they compute whatever their spelling.
#pragma once

#include "transform/Dataflow.h"
#include "transform/KnownState.h"
#include "transform/Obstacle.h"

namespace costream {

struct ScanRule;

/// A block of firings with its loops unrolled, its calls inlined and its branches turned into
/// selects. Loads read the inputs, from the start of the first window. Each scalar of each output
/// has a store, in order.
struct Trace {
  /// The buffer of the state, whose offsets count scalars: loaded before the block, stored after.
  static constexpr int32_t stateBuffer = -1;
  static bool isState(const Term &term) {
    return term.kind == Term::Kind::Load && term.source == stateBuffer;
  }

  Dataflow flow;
  Bytes tables; ///< The constant arrays that it indexes by data, end to end.
  int64_t firings = 1;

  /// Without state, a block may still use what earlier blocks computed, by a negative shift of a
  /// `History` term. The `origin` of a term is then its stage, and shifts reach earlier stages.
  int32_t stages = 1;
  /// What each `History` term is 1, 2, ... blocks before the first. The last value repeats.
  std::vector<std::vector<Value>> histories;

  /// If there is one, the last stage loads the words of a state, and earlier stages store those of
  /// the block's summary, both in `stateBuffer`.
  std::shared_ptr<const ScanRule> scan;
};

struct BlockRequest {
  std::vector<int64_t> popBytes;  ///< For each input.
  std::vector<StateScalar> state; ///< Every scalar of every state variable.
  int64_t leastFirings = 1;
  int64_t longestCycle = 1 << 16; ///< In firings.
};

/// What all the traces of one pass may take together: a few seconds' worth. Once it is spent, only
/// short firings are traced.
struct TraceBudget {
  int64_t steps = 400'000'000;
};

/// Gives nothing, and sets `obstacle`, if a firing has effects, loops for a time that data decides,
/// has an index or a divisor that cannot be proved safe, or is too long to unroll. Clears `isKnown`
/// for the state that turns out not to cycle, and each `range` that does not hold.
std::optional<Trace> traceBlock(const Operator &op, BlockRequest &request, Obstacle &obstacle,
                                TraceBudget &budget);

/// For each variable of `op.state`, whether a firing may read what was there before it.
std::vector<bool> readsEarlierState(const Operator &op, TraceBudget &budget);

} // namespace costream
