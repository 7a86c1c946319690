// Follows the state that a trace takes for numbers, until it has its first values again.
#pragma once

#include "ir/Code.h"
#include "transform/Interval.h"

#include <llvm/ADT/STLFunctionalExtras.h>

namespace costream {

struct StateScalar {
  const Variable *variable = nullptr;
  Value initial;
  uint64_t demanded = ~uint64_t{0}; ///< Its other bits affect nothing.
  /// Traced as the number that it is. The block then lasts until it has its first value again.
  bool isKnown = false;
  /// What an integer held while it was known. Once it is not, a trace assumes these bounds, and
  /// checks that its block keeps them.
  std::optional<Interval> range;
};

/// Clears `isKnown` for the scalars that turn out not to cycle.
class KnownState {
public:
  explicit KnownState(std::span<StateScalar> state);

  /// Takes the values after a firing: nothing for a scalar that depends on the input.
  void observe(llvm::function_ref<std::optional<Value>(size_t)> valueOf);
  /// Gives up on the scalars that have not come back lately, or else on all.
  void abandonStragglers();

  int64_t size() const { return std::ssize(known_); }
  /// Whether all that is still known has its first value, after a round that cost no other.
  bool hasCycled() const { return hasCycled_; }
  /// Whether the trace started from numbers that later blocks cannot count on.
  bool wasWrong() const { return wasWrong_; }

private:
  struct Known {
    size_t index = 0;
    int64_t lastReturn = 0; ///< After how many firings it last had its first value.
    int64_t lastGrowth = 0; ///< Of its range.
  };

  std::span<StateScalar> state_;
  std::vector<Known> known_;
  int64_t firings_ = 0;
  bool hasCycled_ = true;
  bool wasWrong_ = false;
  bool lostThisRound_ = false;
};

} // namespace costream
