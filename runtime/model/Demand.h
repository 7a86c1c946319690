// What a launch asks of an OpenCL device, whichever that is. Plans hold these, so it stays light.
#pragma once

namespace costream::runtime {

/// A device has pipes that work at once: arithmetic, the memory on the chip, the second cache and
/// global memory. The unit of work is a slot: one lane issuing one `float` instruction.
struct Demand {
  double arithmetic = 0;
  double doubles = 0; ///< The instructions among those that work on `double`.
  /// Bytes through local memory and the first cache. A conflict counts as the bytes it holds up.
  double traffic = 0;
  double bytes = 0;  ///< To and from global memory.
  double wasted = 0; ///< The unused bytes of the sectors that pass through the second cache.
  /// How much slower the first two pipes run for want of other warps to hide latency with.
  double stall = 1;
  /// The slots that pass while its work-items wait for their own earlier instructions.
  double latency = 0;

  Demand times(double count) const {
    return {arithmetic * count, doubles * count, traffic * count, bytes * count,
            wasted * count,     stall,           latency * count};
  }
  /// Keeps its own `stall`.
  Demand &operator+=(const Demand &other) {
    arithmetic += other.arithmetic;
    doubles += other.doubles;
    traffic += other.traffic;
    bytes += other.bytes;
    wasted += other.wasted;
    latency += other.latency;
    return *this;
  }
};

} // namespace costream::runtime
