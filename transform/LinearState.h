// Sees the next value of some state as a weighted sum of the state, and of values that ignore it.
#pragma once

#include "transform/BlockCopy.h"
#include "transform/Quad.h"

#include <map>

namespace costream {

template <typename Number>
struct LinearState {
  /// By scalar, for the state that is not yet available.
  std::map<int64_t, Number> weights;
  /// Values of the copy's builder, earliest first.
  std::vector<std::pair<Use, Number>> addends;
};

/// Gives nothing unless the next value of the float `scalar` is linear, may be regrouped, and has
/// weights that its type can hold. No addend is a mere multiple of another value, so each value is
/// weighted once.
std::optional<LinearState<Quad>> splitFloat(BlockCopy &copy, int64_t scalar);

/// The weights of the state in the next value of the integer `scalar`, if that is linear in its low
/// `bits` bits.
std::optional<std::map<int64_t, uint64_t>> splitInteger(BlockCopy &copy, int64_t scalar, int bits);

} // namespace costream
