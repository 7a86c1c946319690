#include "transform/Interval.h"

#include <algorithm>

namespace costream {
namespace {

using Bound = Interval::Bound;

/// Wider than any integer type, so that converting it gives the whole of the target type.
constexpr Interval unbounded{-(Bound{1} << 65), Bound{1} << 65};

/// Bounds an operation that is monotonic in each operand.
template <typename Combine>
Interval fromCorners(Interval a, Interval b, Combine combine) {
  auto [low, high] = std::minmax({combine(a.low, b.low), combine(a.low, b.high),
                                  combine(a.high, b.low), combine(a.high, b.high)});
  return {low, high};
}

Bound product(Bound a, Bound b) {
  Bound result = 0;
  return __builtin_mul_overflow(a, b, &result) ? unbounded.high : result;
}

Bound magnitude(Interval a) { return std::max(-a.low, a.high); }

/// The least number of the form 2^n - 1 that is not below `number`.
Bound allOnes(Bound number) {
  Bound ones = 0;
  while (ones < number)
    ones = 2 * ones + 1;
  return ones;
}

Interval comparisonBounds(Op op, Interval a, Interval b) {
  auto canHold = [&](Op comparison) {
    Interval values = satisfying(comparison, a, b);
    return values.low <= values.high;
  };
  return {canHold(negated(op)) ? 0 : 1, canHold(op) ? 1 : 0};
}

Interval bitwiseBounds(Op op, Interval a, Interval b) {
  if (op == Op::And && (a.low >= 0 || b.low >= 0))
    return {0, std::min(a.low >= 0 ? a.high : b.high, b.low >= 0 ? b.high : a.high)};
  if (a.low >= 0 && b.low >= 0)
    return {0, allOnes(std::max(a.high, b.high))};
  return unbounded;
}

Interval shiftBounds(Op op, Scalar type, Interval a, Interval count) {
  Interval masked{0, 8 * sizeOf(type) - 1};
  return fromCorners(a, count.within(masked) ? count : masked, [op](Bound x, Bound bits) {
    return op == Op::ShiftLeft ? product(x, Bound{1} << bits) : x >> bits;
  });
}

Interval remainderBounds(Interval a, Interval b) {
  Bound largest = std::max<Bound>(magnitude(b) - 1, 0);
  return {std::clamp<Bound>(a.low, -largest, 0), std::clamp<Bound>(a.high, 0, largest)};
}

} // namespace

Interval exactBounds(Op op, Scalar type, std::span<const Interval> operands) {
  Interval a = operands.front();
  Interval b = operands.back();
  switch (op) {
  case Op::Convert: return a;
  case Op::Select: return hull(operands[1], b);
  case Op::Negate: return {-a.high, -a.low};
  case Op::Complement: return {-a.high - 1, -a.low - 1};
  case Op::Abs: return {0, magnitude(a)};
  case Op::Add: return {a.low + b.low, a.high + b.high};
  case Op::Subtract: return {a.low - b.high, a.high - b.low};
  case Op::Multiply: return fromCorners(a, b, product);
  case Op::Divide:
    return b.contains(0) ? unbounded : fromCorners(a, b, [](Bound x, Bound y) { return x / y; });
  case Op::Remainder: return remainderBounds(a, b);
  case Op::Min: return {std::min(a.low, b.low), std::min(a.high, b.high)};
  case Op::Max: return {std::max(a.low, b.low), std::max(a.high, b.high)};
  case Op::And:
  case Op::Or:
  case Op::Xor: return bitwiseBounds(op, a, b);
  case Op::ShiftLeft:
  case Op::ShiftRight: return shiftBounds(op, type, a, b);
  default: return isComparison(op) ? comparisonBounds(op, a, b) : unbounded;
  }
}

Interval Interval::of(Scalar type) {
  if (isFloat(type))
    return unbounded;
  Bound count = Bound{1} << (8 * sizeOf(type));
  return isSignedInteger(type) ? Interval{-count / 2, count / 2 - 1} : Interval{0, count - 1};
}

Interval Interval::of(Value value) {
  if (isFloat(value.type))
    return unbounded;
  Bound number = isSignedInteger(value.type) ? Bound{value.asInteger()} : Bound{value.bits};
  return {number, number};
}

Interval hull(Interval a, Interval b) { return {std::min(a.low, b.low), std::max(a.high, b.high)}; }

Interval intersection(Interval a, Interval b) {
  return {std::max(a.low, b.low), std::min(a.high, b.high)};
}

Interval boundsOf(Op op, Scalar type, std::span<const Interval> operands) {
  Interval whole = Interval::of(type);
  if (isFloat(type))
    return whole;
  // An empty operand belongs to code that never runs, and would upset the arithmetic below.
  if (std::any_of(operands.begin(), operands.end(), [](Interval a) { return a.low > a.high; }))
    return whole;
  Interval exact = exactBounds(op, type, operands);
  return exact.within(whole) ? exact : whole;
}

Interval satisfying(Op comparison, Interval a, Interval b) {
  switch (comparison) {
  case Op::Equal: return intersection(a, b);
  case Op::Less: return {a.low, std::min(a.high, b.high - 1)};
  case Op::LessEqual: return {a.low, std::min(a.high, b.high)};
  case Op::Greater: return {std::max(a.low, b.low + 1), a.high};
  case Op::GreaterEqual: return {std::max(a.low, b.low), a.high};
  default:
    if (b.low != b.high)
      return a;
    return {a.low + (a.low == b.low ? 1 : 0), a.high - (a.high == b.low ? 1 : 0)};
  }
}

Op negated(Op comparison) {
  switch (comparison) {
  case Op::Equal: return Op::NotEqual;
  case Op::Less: return Op::GreaterEqual;
  case Op::LessEqual: return Op::Greater;
  case Op::Greater: return Op::LessEqual;
  case Op::GreaterEqual: return Op::Less;
  default: return Op::Equal;
  }
}

Op mirrored(Op comparison) {
  switch (comparison) {
  case Op::Less: return Op::Greater;
  case Op::LessEqual: return Op::GreaterEqual;
  case Op::Greater: return Op::Less;
  case Op::GreaterEqual: return Op::LessEqual;
  default: return comparison;
  }
}

} // namespace costream
