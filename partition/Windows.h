// Stages only those stretches of an input that a tile reads.
#pragma once

#include "partition/Tiling.h"

namespace costream {

struct Window {
  int64_t begin = 0;
  int64_t end = 0;
};

/// The stretches of input `index` that the first step of each phase reads, in order.
std::vector<Window> findWindows(const Tiling &tiling, int32_t index);

/// Needs steps and extents. Gives a staged input a piece for each window, if that is much less.
void choosePieces(Tiling &tiling, int32_t index, const std::vector<Window> &windows);

/// Points the accesses to input `index` into its pieces, once those are final.
void packAccesses(Tiling &tiling, int32_t index);

} // namespace costream
