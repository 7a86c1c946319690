// Works out each site's part of a batch.
//
// Sites that share a kernel divide its new firings between them. None of them has what another
// computed, so each goes back through the shared kernels upstream and computes all that it reads.
#pragma once

#include "runtime/Sites.h"

namespace costream::runtime {

/// Makes the writer of `edge` start no later than at the byte `position`. Gives whether it moved.
bool goBackTo(int64_t position, const Edge &edge, Counts &first);

class Shares {
public:
  /// Less of a full batch than this goes to the fastest site alone.
  static constexpr double LeastDivided = 1.0 / 16;

  Shares(const Plan &plan, const Sites &sites, const Topology &topology, double batchSize)
      : plan_(plan), sites_(sites), topology_(topology), batchSize_(batchSize) {}

  /// `Batch::keep` for the batch that follows these counts.
  std::vector<int64_t> bytesToKeep(const Counts &fired, const std::vector<bool> &finished) const;
  /// Moves `first` back until those firings make every byte that they read on the chosen edges. A
  /// batch that starts there carries nothing over on them.
  Counts withHalo(Counts first, const std::vector<bool> &finished,
                  const std::vector<bool> &edges) const;
  /// Fills in `Batch::shares`.
  void divide(Batch &batch) const;

private:
  void keepForTiles(int32_t site, int32_t id, const Counts &fired,
                    const std::vector<bool> &finished, std::vector<int64_t> &keep) const;
  /// Whether `port` is an output of a shared task that another task of the same sites reads.
  bool isRecomputed(int32_t task, const KernelPort &port) const;
  Interval firingsAt(int32_t site, int32_t node, const Batch &batch) const;
  void findShare(int32_t site, const Batch &batch, Share &share) const;
  void findTiles(int32_t site, int32_t id, const Batch &batch, Share &share) const;

  const Plan &plan_;
  const Sites &sites_;
  const Topology &topology_;
  double batchSize_;
};

} // namespace costream::runtime
