// The token-level dependence graph of a region.
#pragma once

#include "partition/Tiling.h"

#include <llvm/ADT/STLFunctionalExtras.h>

#include <map>

namespace costream {

/// What a region computes in its period: the fewest whole blocks of firings that leave its inner
/// edges as they were. Every period is alike, so a window that slides past the end of this one uses
/// a term of a later one, by its `shift`, and a delay one of an earlier period. Splitters and
/// joiners have vanished into the choice of operands.
struct Period {
  /// Ports are numbered inputs first. The stores are in stream order.
  Dataflow flow;
  Bytes tables;
  std::vector<int64_t> portBytes; ///< How far each port moves in a period.
  /// For each input, how many bytes before its stream the first period starts. They read as zero.
  std::vector<int64_t> leads;
  std::optional<Scan> scan; ///< Without its `summaries`.
  int64_t clockStep = 1;    ///< How far a `Clock` counts in one period.

  /// For each term, the length of the longest chain of operators and their stages up to its own; 0
  /// for a leaf.
  std::vector<int32_t> level;
  int32_t levels = 0;
  /// For each term, a number that grows in stream order among the outputs of an operator.
  std::vector<int32_t> position;

  enum class Break : uint8_t { Phase, Launch };
  /// The levels that must be the last of their phase or of their launch.
  std::map<int32_t, Break> breaks;

  /// How many more terms the searches over this period may visit. At zero they give up.
  mutable int64_t effortLeft = INT64_MAX;
};

using CopyOf = llvm::function_ref<Use(Use)>;

/// Replaces each term in turn by what `replace` builds from it, at its level. The term that it gets
/// already has the copies of its operands.
void rewrite(Period &period,
             llvm::function_ref<Use(TermId, const Term &, DataflowBuilder &, CopyOf)> replace);

/// Drops dead terms, and closes the gaps among the levels.
void compact(Period &period);

/// What `period` stores to its last port, or else to the others.
Period partOf(Period period, bool lastPort);

struct PackedTerms {
  std::vector<Store> stores;
  int64_t bytes = 0;
};

/// Gives each of `terms` an aligned place in a period of buffer `target`, in stream order.
PackedTerms packTerms(const Period &period, std::vector<TermId> terms, int32_t target);

/// Starts each level and input as many periods early as it takes to leave no shift negative.
void retime(Period &period);

/// After `retime`, starts each input only as early as its first use. That matters where one period
/// is a whole tile.
void trimLeads(Period &period);

} // namespace costream
