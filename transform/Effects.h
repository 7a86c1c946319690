// What code does besides turning its input windows into its output windows.
#pragma once

#include "ir/StreamGraph.h"

namespace costream {

/// Covers the functions that the code calls, too.
struct Effects {
  bool prints = false;
  bool drawsRandom = false;
  bool usesPointers = false;
  bool recurses = false;
  bool callsHost = false;
  /// The `Global` and `Extern` variables that it mentions, each once.
  std::vector<const Variable *> globals;
  /// The variables that it assigns in whole or in part, or takes the address of, each once.
  std::vector<const Variable *> written;

  bool writes(const Variable &variable) const;
  /// Whether it can neither see nor change anything outside its operator.
  bool isContained() const { return !prints && !drawsRandom && !callsHost && globals.empty(); }
};

Effects effectsOf(const Block &code);

/// The effects of `init` and `work` together.
Effects effectsOf(const Operator &op);

/// Whether a firing depends on its windows alone and needs nothing that a kernel lacks: `op` has no
/// state, no `init`, no effect, no pointer and no recursion.
bool suitsDevice(const Operator &op);

} // namespace costream
