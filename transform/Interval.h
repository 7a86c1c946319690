// Bounds on integer values, which prove indices and divisors safe.
#pragma once

#include "ir/Op.h"

namespace costream {

/// The integers from `low` to `high`, both included. It is empty if `low > high`.
struct Interval {
  using Bound = __int128_t; ///< Wide enough for both `long long` and its unsigned twin.

  Bound low = 0;
  Bound high = 0;

  /// Everything an integer type holds. A float gets bounds that prove nothing.
  static Interval of(Scalar type);
  static Interval of(Value value);

  bool contains(Bound number) const { return low <= number && number <= high; }
  bool within(Interval other) const { return other.low <= low && high <= other.high; }
  bool operator==(const Interval &) const = default;
};

Interval hull(Interval a, Interval b);
Interval intersection(Interval a, Interval b);

/// The bounds that would hold if integers did not wrap. No operand may be empty.
Interval exactBounds(Op op, Scalar type, std::span<const Interval> operands);
/// Bounds `apply(op, type, ...)` for any operands within theirs.
Interval boundsOf(Op op, Scalar type, std::span<const Interval> operands);

/// The values of `a` for which `a comparison b` can hold.
Interval satisfying(Op comparison, Interval a, Interval b);

/// The comparison that holds for two integers exactly when this one does not.
Op negated(Op comparison);
/// The comparison that gives the same answer with its operands exchanged.
Op mirrored(Op comparison);

} // namespace costream
