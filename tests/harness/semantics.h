// What docs/language.md defines and C++ leaves open, for semantics.py. It is written from the
// manual, and uses nothing of the compiler's. Signed integers wrap through -fwrapv.
#pragma once

#include <cmath>
#include <cstdio>
#include <cstring>
#include <limits>
#include <type_traits>

using std::ceil, std::fabs, std::floor, std::rint, std::round, std::sqrt, std::trunc;

auto min(auto a, auto b) {
  const decltype(a + b) x = a, y = b;
  return y < x ? y : x;
}

auto max(auto a, auto b) {
  const decltype(a + b) x = a, y = b;
  return y > x ? y : x;
}

/// A float saturates, and NaN gives 0. Types narrower than `int` then wrap.
template <typename To, typename From>
To convert(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    using Wide = decltype(+To{});
    using Limits = std::numeric_limits<Wide>;
    const long double exact = value;
    return exact != exact           ? 0
           : exact <= Limits::min() ? Limits::min()
           : exact >= Limits::max() ? Limits::max()
                                    : static_cast<Wide>(exact);
  } else {
    return value;
  }
}

/// The left operand of a shift, whose count is masked, or of a division, which wraps.
template <typename T>
struct Guarded {
  T value;

  static constexpr int mask = 8 * sizeof(+T{}) - 1;

  auto operator<<(auto count) const { return value << (count & mask); }
  auto operator>>(auto count) const { return value >> (count & mask); }
  auto operator/(auto by) const { return wraps(by) ? decltype(value / by){} - value : value / by; }
  auto operator%(auto by) const { return wraps(by) ? 0 : value % by; }

  bool wraps(auto by) const {
    using Common = decltype(value / by);
    return std::is_signed_v<Common> && static_cast<Common>(by) == -1;
  }
};
