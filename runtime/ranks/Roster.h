// Which rank runs which task, when the ranks work on the same batches.
#pragma once

#include "runtime/Options.h"
#include "runtime/Sites.h"

#include <tuple>

namespace costream::runtime::ranks {

/// In place of a rank, for the kernels that all workers have. Each batch goes to one of them.
constexpr int Dealt = -1;

struct Roster {
  /// The leader has the ports and, if any task is `Dealt`, all that are not.
  std::vector<int> rankOfTask;
  /// The ranks that follow the leader's batches. The leader's own may be among the workers.
  std::vector<int> followers;

  bool deals() const { return std::ranges::count(rankOfTask, Dealt) > 0; }
  auto fields() { return std::tie(rankOfTask, followers); }
};

/// Takes the roster that the cost model prefers, if all ranks are like the one with these
/// `sites`.
Roster makeRoster(const Plan &plan, const Sites &sites, int ranks, const Options &options);

/// Whether a firing of the task may depend on more than its windows, or do more than fill its own.
bool needsOrder(const Plan &plan, const Task &task);
/// Such a function may do anything, so it is called on the leader alone.
bool callsHostFunctions(const Plan &plan);

} // namespace costream::runtime::ranks
