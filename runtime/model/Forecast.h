// The cost model for a whole run. Its stages overlap, so the busiest resource sets the pace.
#pragma once

#include "runtime/Topology.h"
#include "runtime/model/Speeds.h"

#include <optional>

namespace costream::runtime {

/// Where the tokens of ports come from and go. With `InputFiles`, the outputs are thrown away.
enum class PortHome : uint8_t { Device, Memory, Files, InputFiles, Pipes };

/// One way to run a plan.
struct Scenario {
  struct Site {
    std::optional<DeviceSpeeds> device; ///< Without one, it is the host's threads.
    double share = 1;                   ///< The sites of a task divide it in this ratio.
    bool copiesItself = false; ///< A CPU device moves tokens with the cores that it computes with.
  };

  HostSpeeds host;
  int threads = 1;
  PortHome ports = PortHome::Files;
  std::vector<Site> sites;
  std::vector<SiteSet> sitesOfTask;

  /// Gives every kernel to this one site.
  Scenario onlyAt(const Plan &plan, const Site &site) const;
};

struct Forecast {
  double startSeconds = 0;
  double iterationSeconds = 0;
  const char *bound = "nothing";   ///< The busiest resource.
  std::vector<double> siteSeconds; ///< For each site, what its own resources take of an iteration.

  double seconds(double iterations) const { return startSeconds + iterations * iterationSeconds; }
};

Forecast forecast(const Plan &plan, const Scenario &scenario);

} // namespace costream::runtime
