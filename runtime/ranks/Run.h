// Runs a program on all ranks of a job.
#pragma once

#include "runtime/Executor.h"
#include "runtime/ranks/Job.h"

namespace costream::runtime::ranks {

/// One rank's view of a run.
struct Run {
  Job &job;
  const Plan &plan;
  const Options &options;
  /// Gives the sites that this rank would use by itself. An executor needs its own.
  std::function<Sites()> findSites;
  const PortFiles *files; ///< Only the leader has them.
  Trace *trace;
};

/// Like `execute`, on every rank at once. It names the devices too. Only the leader gets a report.
std::string executeTogether(const Run &run, Sites sites);

} // namespace costream::runtime::ranks
