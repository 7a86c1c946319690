// The pipeline's first stage: reads a batch's input, and finds the firings that it allows.
#pragma once

#include "runtime/Ports.h"
#include "runtime/Shares.h"

namespace costream::runtime {

/// What the caller of a library adds to the streams in one go.
struct Offer {
  std::vector<int64_t> tokens; ///< For each of `Plan::ports`.
  int64_t iterations = 0;      ///< For a program with no input.
  bool isLast = false;

  bool adds() const {
    return iterations > 0 || std::ranges::any_of(tokens, [](int64_t count) { return count > 0; });
  }
};

/// No fewer than the run's iterations, if `iterations` or the sizes of the inputs tell.
std::optional<double> lengthOfRun(const Plan &plan, const PortFiles *files, int64_t iterations);

class Planner {
public:
  /// With no `files` the inputs are endless, or as long as offered, and others fill their buffers.
  Planner(const Plan &plan, const Shares &shares, const HostBuffers &buffers,
          const PortFiles *files, const Faults &faults, int64_t iterations, double batchSize)
      : plan_(plan), shares_(shares), buffers_(buffers), files_(files), faults_(faults),
        batchSize_(batchSize), iterations_(iterations), counter_(std::in_place, plan, iterations) {}

  /// Makes `batch` the next one. It waits for input until there is some, or until `shouldStop`.
  /// Gives whether more batches follow.
  bool next(Batch &batch, const std::function<bool()> &shouldStop);

  /// Any thread may call it. The size stays on the same side of one iteration.
  void setBatchSize(double size) { batchSize_ = size; }
  /// Leaves out the firings before `iteration`, except those that later ones need. It comes before
  /// the first batch, and needs inputs that can skip and nodes with no state.
  void startAt(int64_t iteration);
  const Shares &shares() const { return shares_; }

  /// Goes back to the start of the streams, with nothing offered. Batches keep their numbering.
  void restart();
  /// Gives how many batches it fills.
  double accept(const Offer &offer);
  /// The firings so far, once all the batches of this offer are done.
  Counts predict(const Offer &offer) const;

private:
  int64_t supplyAfter(const Offer &offer, const FiringCounter::Driver &driver) const;
  Counts fired() const;
  bool hasReachedFault() const;
  /// Gives whether it got any token.
  bool supply(FiringCounter::Driver &driver, int64_t target, const Batch &batch);

  const Plan &plan_;
  const Shares &shares_;
  const HostBuffers &buffers_;
  const PortFiles *files_;
  const Faults &faults_;
  std::atomic<double> batchSize_;
  int64_t iterations_;
  std::optional<FiringCounter> counter_; ///< Never empty.
  Counts start_;                         ///< Empty, unless some firings are left out.
  bool isLastOffer_ = false;
  int64_t batches_ = 0;
};

} // namespace costream::runtime
