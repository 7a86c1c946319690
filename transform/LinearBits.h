// State whose bits are exclusive ors of its earlier bits: a shift register with feedback, a CRC.
#pragma once

#include "transform/BitMap.h"
#include "transform/BlockCopy.h"

namespace costream {

/// By row and column: what a block makes of the bits of one of the integers `scalars` in another,
/// apart from a value that ignores the state. Gives nothing if that is not the whole story.
std::optional<std::vector<std::vector<BitMap>>> splitBits(BlockCopy &copy, const Group &scalars);

} // namespace costream
