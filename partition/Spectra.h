// Computes long sliding sums as products of spectra.
#pragma once

#include "partition/Period.h"

namespace costream {

struct SpectralPeriod {
  Period period;
  int64_t blockSize = 0; ///< How many of the old periods it is.
};

/// Needs no shift to be negative. Gives nothing if it would not pay. Changes rounding.
///
/// A sum of n taps over a block of b periods is a banded Toeplitz matrix. Its full b-by-b squares
/// become products of spectra, at 4 operations for each result. The triangles at the two ends of
/// the band stay plain sums, at b. So each result depends on just the values that it did before,
/// and neither a NaN nor the garbage past the end of a batch reaches any other.
std::optional<SpectralPeriod> convolveBySpectra(const Period &period);

} // namespace costream
