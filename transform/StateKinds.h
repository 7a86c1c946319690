// Says by which means an operator's state went, for statistics.
#pragma once

#include "ir/Settings.h"
#include "ir/StreamGraph.h"

#include <bitset>

namespace costream {

enum class StateKind : uint8_t {
  Delay,
  ShiftedBits,
  Counter,
  ShortCycle,
  LongCycle,
  DecayingRecurrence,
  FloatScan,
  IntegerScan,
  BitScan,
  ExtremeScan,
  RestartingScan,
};

constexpr std::string_view stateKindNames[] = {
    "delay",      "shifted-bits",        "counter",        "short-cycle",
    "long-cycle", "decaying-recurrence", "float-scan",     "integer-scan",
    "bit-scan",   "extreme-scan",        "restarting-scan"};

using StateKinds = std::bitset<std::size(stateKindNames)>;

/// Those that the search of `findParallelForms` removes; none if `node` has no parallel form.
StateKinds findStateKinds(const StreamGraph &graph, const Node &node, const Settings &settings);

} // namespace costream
