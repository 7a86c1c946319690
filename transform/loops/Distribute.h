// Cuts the body of parallel loops into pieces that can run one after another for all iterations.
#pragma once

#include "transform/loops/Checks.h"

namespace costream::loops {

/// One counted loop, or the statements between two.
struct Piece {
  /// The scalars that it computes again for itself, since that is cheaper than keeping them.
  Block definitions;
  Block code;
  bool isLoop = false;
};

/// The pieces of `body`, which runs for each value of `axes`. The variables that pass between them
/// are no longer declared, and have become arrays with an element for each value. Gives nothing if
/// one of those would be too large.
std::optional<std::vector<Piece>> distribute(llvm::ArrayRef<VariableRef> axes, const Block &body,
                                             const Checks &checks);

} // namespace costream::loops
