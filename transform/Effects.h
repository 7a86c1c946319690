// What code does besides turning its input windows into its output windows.
#pragma once

#include "ir/StreamGraph.h"

#include <llvm/ADT/SetVector.h>

namespace costream {

/// Covers the functions that the code calls, too.
struct Effects {
  bool prints = false;
  bool drawsRandom = false;
  bool usesPointers = false;
  bool recurses = false;
  bool callsHost = false;
  /// The functions with a body that it calls, each after those that it calls unless they recurse.
  llvm::SetVector<const Function *> callees;
  /// The `Global` and `Extern` variables that it mentions.
  llvm::SetVector<const Variable *> globals;
  /// The variables that it takes the address of, in whole or in part.
  llvm::SetVector<const Variable *> escaped;
  /// The variables that it assigns in whole or in part, and those that have escaped.
  llvm::SetVector<const Variable *> written;
  /// The size of every variable that it declares.
  int64_t localBytes = 0;
};

Effects effectsOf(const Block &code);

/// The effects of `init` and `work` together.
Effects effectsOf(const Operator &op);

} // namespace costream
