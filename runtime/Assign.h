// Divides a plan's kernels between several sites, in the way that the cost model finds fastest.
#pragma once

#include "runtime/Site.h"
#include "runtime/model/Forecast.h"

namespace costream::runtime {

struct Assignment {
  std::vector<SiteSet> sitesOfTask;
  /// For each site. Those that share a task divide each batch in this ratio.
  std::vector<double> shares;
};

/// With ports in memory, equal shares and no task given yet. Unless it `measures`, the speeds are
/// nominal.
Scenario scenarioOf(const std::vector<std::unique_ptr<Site>> &sites, std::optional<int> threads,
                    bool measures);

/// Sites either share every batch of the kernels that carry no state, or each take a part of a
/// placement. One that would not help gets nothing. Throws `UsageError`.
Assignment assignKernels(const Plan &plan, const std::vector<std::unique_ptr<Site>> &sites,
                         const SiteRequest &request);

} // namespace costream::runtime
