#include "partition/Coarsening.h"

#include "partition/DeviceModel.h"

#include <llvm/ADT/STLExtras.h>

#include <map>

namespace costream {
namespace {

/// From 4 on, multiples of 4, which keep a stream of floats aligned for vectors.
constexpr std::array<int64_t, 11> periodChoices{1, 2, 4, 8, 12, 16, 20, 24, 32, 48, 64};
constexpr size_t largestFactor = 32;
/// A step has to fit in a tile, if the tile has to fit in local memory.
constexpr int64_t maxLocalStepBytes = 4096;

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
    best_ = {std::move(atoms)};
    estimate_ = estimate(best_);
    // What an atom already needs is no reason not to pair it.
    limits_.registers = std::max(limits_.registers, estimate_.size.registers);
    limits_.footprint = std::max(limits_.footprint, estimate_.size.footprint);
    while (settings_.enables("coarsening") && improve()) {
    }
    best_.cost = estimate_.cost;
    return std::move(best_);
  }

private:
  /// Takes the best single move, if any is a gain.
  bool improve() {
    const Coarsening start = best_;
    bool improved = false;
    auto longer = std::upper_bound(periodChoices.begin(), periodChoices.end(), start.periods);
    for (int64_t periods : llvm::ArrayRef<int64_t>(longer, periodChoices.end()).take_front(2))
      improved |= consider({start.groups, periods});
    size_t count = start.groups.size();
    for (size_t stride = 1; stride < count; ++stride)
      for (size_t factor : factorsFor(count, stride))
        improved |= consider({merge(start.groups, stride, factor), start.periods});
    return improved;
  }

  /// The prime numbers of groups that can be merged at `stride` with none left over.
  static std::vector<size_t> factorsFor(size_t count, size_t stride) {
    std::vector<size_t> primes;
    for (size_t factor = 2; factor <= largestFactor && count % stride == 0; ++factor)
      if (count / stride % factor == 0 &&
          llvm::none_of(primes, [&](size_t prime) { return factor % prime == 0; }))
        primes.push_back(factor);
    return primes;
  }

  static std::vector<StoreGroup> merge(const std::vector<StoreGroup> &groups, size_t stride,
                                       size_t factor) {
    std::vector<StoreGroup> merged(groups.size() / factor);
    for (size_t index = 0; index < groups.size(); ++index)
      llvm::append_range(merged[index / (stride * factor) * stride + index % stride],
                         groups[index]);
    return merged;
  }

  bool consider(Coarsening candidate) {
    Estimate next = estimate(candidate);
    if (next.score >= estimate_.score || next.size.registers > limits_.registers ||
        next.size.arithmetic > limits_.arithmetic || next.size.footprint > limits_.footprint)
      return false;
    best_ = std::move(candidate);
    estimate_ = next;
    return true;
  }

  Estimate estimate(const Coarsening &candidate) const {
    std::vector<StoreGroup> sample = sampleOf(candidate.groups);
    Bytes tables;
    Estimate result;
    std::map<int32_t, int> mostAccesses;
    for (const Form &form : findForms(view_, sample, candidate.periods, settings_, tables)) {
      double cost = device::slotsPerItem + form.arithmetic;
      std::map<int32_t, int> accesses;
      for (const Access &access : llvm::concat<const Access>(form.loads, form.stores)) {
        cost += 1 + std::max(access.bytes(), 4) * device::slotsPerLocalByte;
        mostAccesses[access.buffer] =
            std::max(mostAccesses[access.buffer], ++accesses[access.buffer]);
      }
      result.cost += cost * static_cast<double>(form.instances);
      result.size.arithmetic += form.arithmetic;
      result.size.registers = std::max(result.size.registers, form.registers);
    }
    double clustersPerPeriod =
        static_cast<double>(candidate.groups.size()) / static_cast<double>(candidate.periods);
    result.cost *= clustersPerPeriod / static_cast<double>(sample.size());

    double traffic = 0;
    int64_t scratch = 0;
    int64_t widest = 0;
    for (auto [index, accesses] : mostAccesses) {
      const Buffer &buffer = view_.buffers[index];
      auto bytes = static_cast<double>(buffer.periodBytes);
      traffic += bytes * device::slotsPerGlobalByte;
      // One access for each work-item can go straight to global memory.
      if (buffer.isPort() && accesses > 1)
        result.cost += bytes * device::slotsPerStagedByte;
      if (buffer.kind == Buffer::Kind::Scratch)
        scratch = std::max(scratch, buffer.periodBytes);
      widest = std::max(widest, buffer.periodBytes);
    }
    result.size.footprint = static_cast<double>(widest) / clustersPerPeriod;
    if (scratch > 0 && candidate.periods > 1 && widest * candidate.periods > maxLocalStepBytes)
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
  Coarsening best_;
  Estimate estimate_;
};

} // namespace

Coarsening coarsen(const PhaseView &view, std::vector<StoreGroup> atoms,
                   const ClusterLimits &limits, const Settings &settings) {
  return Search(view, limits, settings).run(std::move(atoms));
}

} // namespace costream
