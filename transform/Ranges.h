// Bounds the integers in a piece of code by interval analysis.
#pragma once

#include "ir/Code.h"
#include "transform/Interval.h"

#include <unordered_map>
#include <unordered_set>

namespace costream {

/// What holds whenever an `init`, a firing or a function runs, whatever its inputs and state.
class Ranges {
public:
  /// `code` must outlive this object.
  explicit Ranges(const Block &code);

  /// Needs an integer expression of the code.
  Interval of(const Expr &expr) const;
  /// Whether a sum, difference, product or negation may differ from the mathematical one.
  bool mayWrap(const Expr &expr) const;
  /// Whether an `Element` may be outside its array, or an `Apply` may divide by zero.
  bool mayFault(const Expr &expr) const;
  /// The most times that the body runs, if the loop's step moves a counter towards a known bound.
  std::optional<int64_t> tripsOf(const Loop &loop) const;

private:
  class Analysis;
  std::unordered_map<const Expr *, Interval> intervals_;
  std::unordered_set<const Expr *> wrapping_;
  std::unordered_map<const Loop *, std::optional<int64_t>> trips_;
};

} // namespace costream
