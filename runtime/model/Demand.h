// What a launch asks of an OpenCL device, whichever that is. Plans hold these, so it stays light.
#pragma once

namespace costream::runtime {

/// The unit of work is a slot: one lane issuing one `float` instruction.
struct Demand {
  double arithmetic = 0;
  double doubles = 0; ///< The instructions among those that work on `double`.
  double traffic = 0; ///< Accesses to local memory and the caches, with their conflicts.
  double bytes = 0;   ///< To and from global memory.
  /// How much slower it runs for want of other warps to hide latency with.
  double stall = 1;
  /// The slots that pass while its work-items wait for their own earlier instructions.
  double latency = 0;

  Demand times(double count) const {
    return {arithmetic * count, doubles * count, traffic * count,
            bytes * count,      stall,           latency * count};
  }
};

} // namespace costream::runtime
