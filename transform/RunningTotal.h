// One scalar that takes in more and more: a sum, an extreme or a parity, which may fade or restart.
#pragma once

#include "transform/BlockCopy.h"
#include "transform/Quad.h"

namespace costream {

/// A block turns such a state s into `decay * s joiner z`, or else into z alone, where z is what it
/// would make of the joiner's identity.
struct RunningTotal {
  /// None if the state is only ever replaced.
  std::optional<Op> joiner;
  Quad decay = 1; ///< Positive, and 1 for an integer.
  /// In the copy's builder: 1 unless the block forgets s. None if no block does.
  std::optional<Use> keeps;
  bool keepsNaN = false; ///< As in `ScanRule::Row`.
};

/// Whether `scalar` is one, in its low `bits` bits if it is an integer.
std::optional<RunningTotal> findRunningTotal(BlockCopy &copy, int64_t scalar, int bits);

} // namespace costream
