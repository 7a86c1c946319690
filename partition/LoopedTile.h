// The unit that a spread kernel computes: one firing, or a few.
#pragma once

#include "ir/Code.h"

namespace costream {

/// Counted code for a tile, with the zeroing of its outputs spelled out.
struct LoopedTile {
  std::vector<VariableRef> inputs;
  std::vector<VariableRef> outputs;
  Block code;
  std::vector<int64_t> pops;
  int64_t firings = 1;
};

/// A loop over several firings, with windows that span them; or nothing, if those are too large.
std::optional<LoopedTile> joinFirings(LoopedTile tile, int64_t firings);

/// Keeps the small outputs that the code reads back apart from their windows until the end, so that
/// a team can have them in local memory.
LoopedTile withOutputsApart(LoopedTile tile);

/// Whether neighbouring firings read much in common: a large table, or a window that slides.
bool sharesReads(const LoopedTile &tile);

} // namespace costream
