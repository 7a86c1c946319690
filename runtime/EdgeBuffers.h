// Sizes the slots of every edge, and finds the memory for those on the host.
#pragma once

#include "runtime/Bench.h"
#include "runtime/Sites.h"

#include <map>

namespace costream::runtime {

class EdgeBuffers {
public:
  struct Request {
    double batchSize;
    std::optional<double> runLength;
    bool startsSmall; ///< A caller's chunks may all be small.
    /// Is told the new batch size if pinned memory runs short. Without it, batches keep their size.
    std::function<void(double)> shrinkBatch;
  };

  /// Slots are allocated at their first use, so `work` may be filled later.
  EdgeBuffers(const Plan &plan, const Topology &topology, const Sites &sites, const SiteWorks &work)
      : plan_(plan), topology_(topology), sites_(sites), work_(work) {}

  /// Before `make`: the slots of every input will be filled for a benchmark. Gives the way to fill
  /// those on a device.
  InputFiller inventInputs(const PortFiles &files, uint64_t seed);
  void make(Request request);

  const std::vector<SlotSizing> &sizing() const { return sizing_; }
  const HostBuffers &onHost() const { return onHost_; }

private:
  SlotSizing sizeSlots(int32_t id) const;
  HostBuffer::Allocator allocatorFor(int32_t edge);
  HostMemory allocatePinned(SiteWork &work, int64_t size);

  const Plan &plan_;
  const Topology &topology_;
  const Sites &sites_;
  const SiteWorks &work_;
  Request request_{};
  std::atomic<bool> hasShrunk_ = false;
  std::map<int32_t, BenchInput> benchInputs_; ///< By edge.
  std::vector<SlotSizing> sizing_;
  HostBuffers onHost_;
};

} // namespace costream::runtime
