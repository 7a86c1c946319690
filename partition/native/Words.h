// Rewrites a period into what the lanes of a vector can do.
#pragma once

#include "partition/Period.h"

namespace costream {

/// The fewest periods in which every port moves by whole 32-bit words.
int64_t periodsForWholeWords(const Period &period);

/// `times` periods as one. Needs no shift to be negative.
Period repeatPeriod(const Period &period, int64_t times);

/// Has each period compute for itself what it needs of later ones, so that only its inputs overlap.
/// Gives nothing if it needs none, or if that would take over `maxTerms` terms in all.
std::optional<Period> withOwnOverlaps(const Period &period, int64_t maxTerms);

/// Leaves no scalar narrower than a word: ports and tables are read and written in words, which
/// shifts take apart and put together. Needs ports that move by whole words.
void widenToWords(Period &period);

/// Turns tests of comparisons into comparisons, and selects of integers into `Min` and `Max`.
void simplifySelects(Period &period);

} // namespace costream
