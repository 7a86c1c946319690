// Where an executor must fall in with others that work on the same run, as on other ranks.
#pragma once

#include "runtime/Planner.h"

namespace costream::runtime {

/// As it stands, it is for an executor that works alone.
class Peers {
public:
  virtual ~Peers() = default;

  /// Makes room for the batches that must be under way to keep the others busy.
  virtual void widen(Topology & /*topology*/) const {}

  virtual double sizeBatches(const Plan &plan, const Topology &topology,
                             const BatchRequest &request) {
    return chooseBatchSize(plan, topology, request);
  }

  virtual void initialise(HostNodes &nodes, uint64_t seed) { nodes.initialise(seed); }

  /// Like `Planner::next`.
  virtual bool planBatch(Batch &batch, Planner &planner, const std::function<bool()> &shouldStop) {
    return planner.next(batch, shouldStop);
  }

  /// Comes after all other steps of the batch, and before its prints are written.
  virtual void endBatch(const Batch & /*batch*/, Printer & /*printer*/, Faults & /*faults*/) {}

  virtual bool endsBenchmark(bool hasEnough) { return hasEnough; }
};

} // namespace costream::runtime
