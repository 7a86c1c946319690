#include "partition/Coarsening.h"

#include "partition/DeviceModel.h"

#include <llvm/ADT/STLExtras.h>

#include <map>
#include <set>

namespace costream {
namespace {

/// From 4 on, multiples of 4, which keep a stream of floats aligned for vectors.
constexpr std::array<int64_t, 11> periodChoices{1, 2, 4, 8, 12, 16, 20, 24, 32, 48, 64};
/// The best first move often rules out the best cluster.
constexpr size_t beamWidth = 4;
/// Clusters are chosen before their tile. Memory on the chip then counts by the part of its time
/// that arithmetic usually fails to hide.
constexpr double slotsPerLocalByte = 0.5;
constexpr double slotsPerStagedByte = 1.25;

struct Estimate {
  double cost = 0;  ///< Of one period.
  double score = 0; ///< Lower is better.
  ClusterLimits size{0, 0, 0};
};

/// A few clusters stand for all, and show which constants vary.
std::vector<StoreGroup> sampleOf(const std::vector<StoreGroup> &groups) {
  if (groups.size() <= 3)
    return groups;
  return {groups[0], groups[1], groups.back()};
}

class Search {
public:
  Search(const PhaseView &view, const ClusterLimits &limits, const Settings &settings)
      : view_(view), limits_(limits), settings_(settings) {}

  Coarsening run(std::vector<StoreGroup> atoms) {
    Candidate best{{std::move(atoms)}};
    best.estimate = estimate(best.clusters);
    // What an atom already needs is no reason not to pair it.
    limits_.registers = std::max(limits_.registers, best.estimate.size.registers);
    limits_.arithmetic = std::max(limits_.arithmetic, best.estimate.size.arithmetic);
    limits_.footprint = std::max(limits_.footprint, best.estimate.size.footprint);
    std::vector<Candidate> beam{best};
    while (settings_.enables("coarsening") && !beam.empty()) {
      std::vector<Candidate> next;
      for (const Candidate &start : beam)
        addMoves(start, next);
      llvm::stable_sort(next, [](auto &a, auto &b) { return a.estimate.score < b.estimate.score; });
      next.resize(std::min(next.size(), beamWidth));
      beam = std::move(next);
      if (!beam.empty() && beam[0].estimate.score < best.estimate.score)
        best = beam[0];
    }
    best.clusters.cost = best.estimate.cost;
    return std::move(best.clusters);
  }

private:
  struct Candidate {
    Coarsening clusters;
    Estimate estimate;
  };

  /// Every single move from `start` that is a gain and within the limits.
  void addMoves(const Candidate &start, std::vector<Candidate> &moves) {
    const auto &[groups, periods, cost] = start.clusters;
    auto consider = [&](Coarsening clusters) {
      if (!seen_.insert(keyOf(clusters)).second)
        return;
      Estimate next = estimate(clusters);
      if (next.score < start.estimate.score && next.size.registers <= limits_.registers &&
          next.size.arithmetic <= limits_.arithmetic && next.size.footprint <= limits_.footprint)
        moves.push_back({std::move(clusters), next});
    };
    const auto *longer = llvm::upper_bound(periodChoices, periods);
    for (int64_t more : llvm::ArrayRef<int64_t>(longer, periodChoices.end()).take_front(2))
      if (more <= limits_.periods)
        consider({groups, more});
    for (size_t stride = 1; stride < groups.size(); ++stride)
      for (size_t factor : factorsFor(groups.size(), stride))
        consider({mergeGroups(groups, stride, factor), periods});
  }

  /// Moves commute, and the first group shows which have been made.
  static std::vector<int64_t> keyOf(const Coarsening &clusters) {
    std::vector<int64_t> key{-clusters.periods};
    for (const Store &store : clusters.groups[0])
      key.push_back(store.offset * int64_t{device::maxPorts} + store.target);
    llvm::sort(key);
    return key;
  }

  Estimate estimate(const Coarsening &candidate) const {
    std::vector<StoreGroup> sample = sampleOf(candidate.groups);
    Bytes tables;
    Estimate result;
    std::map<int32_t, int> mostAccesses;
    std::vector<Form> forms = findForms(view_, sample, candidate.periods, settings_, tables);
    // Where no two samples are alike, every cluster is likely to need code of its own.
    double copies = forms.size() < sample.size() ? 1
                                                 : static_cast<double>(candidate.groups.size()) /
                                                       static_cast<double>(sample.size());
    for (const Form &form : forms) {
      double cost = device::slotsPerItem + form.arithmetic;
      std::map<int32_t, int> accesses;
      for (const Access &access : llvm::concat<const Access>(form.loads, form.stores)) {
        // Padding is in whole vectors, which leaves narrower accesses some bank conflicts.
        double conflicts = access.bytes() < device::vectorBytes ? 1.4 : 1;
        cost += 1 + std::max(access.bytes(), 4) * conflicts * slotsPerLocalByte;
        mostAccesses[access.buffer] =
            std::max(mostAccesses[access.buffer], ++accesses[access.buffer]);
      }
      result.cost += cost * static_cast<double>(form.instances);
      result.size.arithmetic +=
          copies * std::max(form.arithmetic,
                            8.0 * static_cast<double>(form.loads.size() + form.stores.size()));
      result.size.registers = std::max(result.size.registers, form.registers);
    }
    double clustersPerPeriod =
        static_cast<double>(candidate.groups.size()) / static_cast<double>(candidate.periods);
    result.cost *= clustersPerPeriod / static_cast<double>(sample.size());

    double traffic = 0;
    int64_t scratch = 0;

    for (auto [index, accesses] : mostAccesses) {
      const Buffer &buffer = view_.buffers[index];
      auto bytes = static_cast<double>(buffer.periodBytes);
      traffic += bytes * device::slotsPerGlobalByte;
      // One access for each work-item can go straight to global memory.
      if (buffer.isPort() && accesses > 1)
        result.cost += bytes * slotsPerStagedByte;
      if (buffer.kind == Buffer::Kind::Scratch)
        scratch = std::max(scratch, buffer.periodBytes);
    }
    // The widest buffer limits the tile, and so the work-items of every phase.
    int64_t widest = 0;
    for (const Buffer &buffer : view_.buffers)
      widest = std::max(widest, buffer.periodBytes);
    result.size.footprint = static_cast<double>(widest) / clustersPerPeriod;
    if (scratch > 0 && candidate.periods > 1 && widest * candidate.periods > limits_.localStepBytes)
      result.size.footprint = HUGE_VAL;
    // Savings matter only beside the traffic, and fewer, larger work-items hide less latency.
    result.score = (result.cost + traffic) * (1 + result.size.footprint / 2048);
    // Scratch that has to be sliced needs a work-item for each cluster.
    if (scratch >= device::localMemoryBytes)
      result.score *= std::max(1.0, clustersPerPeriod / device::maxGroupSize);
    return result;
  }

  const PhaseView &view_;
  ClusterLimits limits_;
  const Settings &settings_;
  std::set<std::vector<int64_t>> seen_;
};

} // namespace

Coarsening coarsen(const PhaseView &view, std::vector<StoreGroup> atoms,
                   const ClusterLimits &limits, const Settings &settings) {
  return Search(view, limits, settings).run(std::move(atoms));
}

} // namespace costream
