// The parameters of the cost model. The defaults stand in where nothing has been measured, and are
// what the compiler shapes kernels for: an H100, and a server core of the same years.
#pragma once

namespace costream::runtime {

/// An OpenCL device, and its link to the host. Rates are per second.
struct DeviceSpeeds {
  double slots = 32e12;       ///< Instructions on `float`, one for each lane.
  double doubles = 16.5e12;   ///< Likewise, on `double`.
  double localBytes = 33e12;  ///< Loaded from local memory.
  double globalBytes = 3e12;  ///< Loaded and stored.
  double oneWayBytes = 55e9;  ///< Over the link, from or to pinned memory.
  double eachWayBytes = 48e9; ///< With both directions busy.
  double pageableBytes = 10e9;
  double pinnedBytes = 2e9; ///< How fast host memory is pinned.
  double launchSeconds = 3e-6;
  /// To find the device, open it, and load kernels that its driver has built before.
  double startSeconds = 0.7;
};

struct HostSpeeds {
  int cores = 1;
  /// What all the cores do together, as a share of that many alone. Two threads of one core count
  /// as two here, and share its arithmetic.
  double scaling = 1;
  double cycles = 3e9;
  double bytesOfOneCore = 12e9; ///< Loaded and stored, past the caches.
  double bytesOfAllCores = 80e9;
  double handOverSeconds = 10e-6; ///< To wake a thread.

  /// What that many threads do, in lone cores.
  double workOf(int threads) const { return threads < cores * scaling ? threads : cores * scaling; }
};

} // namespace costream::runtime
