// Chooses the size of a tile and of its work-group, and which ports are staged.
#pragma once

#include "ir/Settings.h"
#include "partition/Tiling.h"

namespace costream {

/// Completes what `cutIntoPhases` gave with the cheapest shape that fits, if any does.
std::optional<Tiling> chooseTileSize(Tiling tiling, const Settings &settings);

} // namespace costream
