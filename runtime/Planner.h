// The pipeline's first stage: reads a batch's input, and finds the firings that it allows.
#pragma once

#include "runtime/HostNodes.h"
#include "runtime/Ports.h"

namespace costream::runtime {

class Planner {
public:
  /// With no `files` the inputs are endless, and their buffers are taken to be full already.
  Planner(const Plan &plan, const HostBuffers &buffers, const PortFiles *files,
          const Faults &faults, int64_t iterations, double batchSize)
      : plan_(plan), buffers_(buffers), files_(files), faults_(faults), batchSize_(batchSize),
        counter_(plan, iterations) {}

  /// Makes `batch` the next one. It waits for input until there is some, or until `shouldStop`.
  /// Gives whether more batches follow.
  bool next(Batch &batch, const std::function<bool()> &shouldStop);

private:
  bool hasReachedFault() const;
  /// Gives whether it got any token.
  bool supply(FiringCounter::Driver &driver, int64_t target, const Batch &batch);

  const Plan &plan_;
  const HostBuffers &buffers_;
  const PortFiles *files_;
  const Faults &faults_;
  double batchSize_;
  FiringCounter counter_;
  int64_t batches_ = 0;
};

} // namespace costream::runtime
