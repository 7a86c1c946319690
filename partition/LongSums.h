// Finds the sums that slide over many periods, and what they would cost as products of spectra.
#pragma once

#include "partition/Period.h"
#include "transform/LinearForm.h"

namespace costream {

/// The weights with which a sum takes one term in consecutive periods.
struct Taps {
  TermId term = 0;
  int64_t firstShift = 0;
  std::vector<double> weights;

  /// The blocks of `size` periods, from `first` up to `end`, that the sum takes whole in every one
  /// of the first `size` periods.
  struct Blocks {
    int64_t first = 0;
    int64_t end = 0;
  };
  Blocks commonBlocks(int64_t size) const;
};

struct LongSum {
  std::vector<Taps> taps;
  LinearForm rest;
};

using LongSums = std::map<TermId, LongSum>;

LongSums findLongSums(const Period &period);

/// The cheapest number of periods to transform at once; or 0, if the sums are best left alone.
int64_t chooseBlockSize(const Period &period, const LongSums &sums);

} // namespace costream
