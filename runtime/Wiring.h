// Orders the steps at the two ends of an edge.
#pragma once

#include "runtime/Site.h"

namespace costream::runtime {

struct Wiring {
  const Plan &plan;
  const Topology &topology;
  const HostBuffers &hostBuffers;
  const std::vector<Pipeline::StepId> &taskSteps; ///< For the tasks that are at no site.
  const SiteWorks &work;
  BatchPipeline &pipeline;
  bool residentPortsAreIdle; ///< As in a benchmark, where nothing fills or drains them.
};

/// Readers follow writers, which wait for a free slot. Needs the steps of every task.
void wireEdge(int32_t edge, const Wiring &wiring);

} // namespace costream::runtime
