// The numerics of a linear recurrence over blocks, s' = A s + z.
#pragma once

#include "transform/LinearForm.h"

namespace costream {

using Matrix = std::vector<std::vector<double>>;

struct Recurrence {
  Matrix step; ///< A.
  /// z, in terms of values that do not depend on s.
  std::vector<LinearForm> additions;
  std::vector<Value> initial;
};

/// s as a weighted sum of the additions of the last few blocks, with `initial` for the additions
/// of the block before the first.
struct WarmUp {
  /// These may be mixtures of the recurrence's own, chosen so that the sum does not cancel.
  std::vector<LinearForm> additions;
  std::vector<Value> initial;
  std::vector<Matrix> weights; ///< For the additions of 1, 2, ... blocks ago.
};

/// Gives nothing unless older blocks fall below rounding soon enough to fit in a halo.
std::optional<WarmUp> findWarmUp(const Recurrence &recurrence);

} // namespace costream
