// Works out each site's part of a batch.
//
// Sites that share a kernel divide its new firings between them. None of them has what another
// computed, so each goes back through the shared kernels upstream and computes all that it reads.
#pragma once

#include "runtime/Sites.h"

namespace costream::runtime {

class Shares {
public:
  Shares(const Plan &plan, const Sites &sites, const Topology &topology)
      : plan_(plan), sites_(sites), topology_(topology) {}

  /// `Batch::keep` for the batch that follows these counts.
  std::vector<int64_t> bytesToKeep(const Counts &fired, const std::vector<bool> &finished) const;
  /// Fills in `Batch::shares`.
  void divide(Batch &batch) const;

private:
  void keepForTiles(int32_t site, const Counts &fired, const std::vector<bool> &finished,
                    std::vector<int64_t> &keep) const;
  /// Whether `port` is an output of a shared task that another task of the same sites reads.
  bool isRecomputed(int32_t task, const KernelPort &port) const;
  Interval firingsAt(int32_t site, SiteSet sharers, Interval firings) const;
  void findShare(int32_t site, const Batch &batch, Share &share) const;
  void findTiles(int32_t site, int32_t id, const Batch &batch, Share &share) const;

  const Plan &plan_;
  const Sites &sites_;
  const Topology &topology_;
};

} // namespace costream::runtime
