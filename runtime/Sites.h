// Finds the sites of a run, and gives each its tasks.
#pragma once

#include "runtime/Site.h"

namespace costream::runtime {

struct Sites {
  std::vector<std::unique_ptr<Site>> all;
  std::vector<SiteSet> ofTask;
  /// For each site. Those that share a task divide each batch in this ratio.
  std::vector<double> speeds;
  std::string idle; ///< The names of those that were asked for, but would not help.

  SiteSet devices() const;
  SiteSet gpus() const;
  /// What every device keeps to.
  std::optional<DeviceLimits> deviceLimits() const;
  bool haveRoomFor(int64_t bytes) const;
  /// Of a batch, the most that one site takes of a task that it shares; 1 if none is shared.
  double largestShare() const;
  /// Drops the sites that have no task, and gives their names.
  std::string dropIdle();
  /// For `--bench` and libraries: the sites' names, or "host".
  std::string names() const;
  /// What follows "running on".
  std::string description() const;
};

/// `request.device` is the whole of `--device`. A plan with no kernels gets no site, but a device
/// that was asked for must exist. Throws `Error`.
Sites chooseSites(const Plan &plan, const SiteRequest &request);

/// A thread for each task, from the finest placement that needs no more than `threads` for those
/// that are at no site. Other ranks may have the rest of its parts.
std::vector<int> placeOnThreads(const Plan &plan, const Sites &sites, int threads);

/// What an exception that is no `Error` means to the user.
std::string explainFailure(const Plan &plan, const std::exception &error);

} // namespace costream::runtime
