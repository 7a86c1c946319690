#include "partition/LongSums.h"

#include "partition/DeviceModel.h"

#include <llvm/ADT/STLExtras.h>

#include <cmath>
#include <set>

namespace costream {
namespace {

constexpr int64_t fewestTaps = 64;
constexpr int64_t blockSizes[] = {16, 32, 64, 128, 256};
/// The spectra of one block have to pass through local memory.
constexpr int64_t maxSpectraBytes = 8 << 10;
constexpr double maxTerms = 500'000;
/// Products of spectra load more for each operation than a sliding sum does.
constexpr double inefficiency = 1.5;
/// The share of the spectra's trip through global memory that arithmetic does not hide.
constexpr double unhiddenTraffic = 0.7;

int64_t divideDown(int64_t a, int64_t b) { return a / b - (a % b < 0 ? 1 : 0); }

bool slidesFar(const Term &term) {
  return llvm::any_of(term.operands(),
                      [](Use operand) { return std::abs(operand.shift) >= fewestTaps / 2; });
}

/// Narrowing ends a sum, since it sets the precision of what it converts.
bool isLink(const Dataflow &flow, const Term &term) {
  return (!term.is(Op::Convert) || term.type == Scalar::F64) && linearStep(flow, term);
}

LongSum separateTaps(const Dataflow &flow, const LinearForm &form) {
  std::map<TermId, std::map<int32_t, LinearForm>> byTerm;
  for (Weighted part : form) {
    // Each use of a token converts it anew.
    const Term &term = flow[part.value];
    const Use source = term.is(Op::Convert) ? term.uses[0].later(part.value.shift) : part.value;
    byTerm[source.term][source.shift].push_back(part);
  }
  LongSum sum;
  for (const auto &[term, byShift] : byTerm) {
    const int64_t first = byShift.begin()->first;
    const int64_t count = std::ssize(byShift);
    const bool slides = count >= fewestTaps && byShift.rbegin()->first == first + count - 1;
    if (slides)
      sum.taps.push_back({term, first, std::vector<double>(count)});
    for (const auto &[shift, parts] : byShift)
      for (Weighted part : parts)
        if (slides)
          sum.taps.back().weights[shift - first] += part.weight;
        else
          sum.rest.push_back(part);
  }
  return sum;
}

/// For each period.
double costAsSpectra(const Period &period, const LongSums &sums, int64_t size) {
  const double transform = 4 * std::log2(size);
  double operations = 0;
  double bytes = 0;
  std::set<TermId> transformed;
  int64_t spectraBytes = 0;
  for (const auto &[root, sum] : sums) {
    const int64_t scalarBytes = sizeOf(period.flow.terms[root].type);
    spectraBytes += 2 * size * scalarBytes;
    operations += transform;
    for (const Taps &taps : sum.taps) {
      const auto [first, end] = taps.commonBlocks(size);
      operations += static_cast<double>(std::ssize(taps.weights) - (end - first) * (size - 4));
      if (transformed.insert(taps.term).second) {
        operations += transform;
        bytes += static_cast<double>(5 * scalarBytes); // A spectrum out and in, and the term again.
      }
    }
  }
  if (spectraBytes > maxSpectraBytes || operations * static_cast<double>(size) > maxTerms)
    return HUGE_VAL;
  return inefficiency * operations + bytes * device::slotsPerGlobalByte * unhiddenTraffic;
}

} // namespace

Taps::Blocks Taps::commonBlocks(int64_t size) const {
  const int64_t first = divideDown(firstShift + 2 * size - 2, size);
  return {first, std::max(first, divideDown(firstShift + std::ssize(weights), size))};
}

LongSums findLongSums(const Period &period) {
  const Dataflow &flow = period.flow;
  if (llvm::none_of(flow.terms, slidesFar))
    return {};
  const std::vector<int32_t> uses = countUses(flow);
  std::vector<bool> isInner(flow.size());
  for (const Term &term : flow.terms)
    if (isLink(flow, term))
      for (Use operand : term.operands())
        isInner[operand.term] = uses[operand.term] == 1 && isLink(flow, flow[operand]);
  LongSums sums;
  for (TermId root = 0; root < flow.size(); ++root) {
    if (isInner[root] || !isLink(flow, flow.terms[root]))
      continue;
    auto opening = [&](TermId id) {
      return id == root || isInner[id] ? Opening::OpenKeepingZeros : Opening::Closed;
    };
    if (std::optional<LinearForm> form = expandLinear(flow, {root}, opening, INT64_MAX))
      if (LongSum sum = separateTaps(flow, *form); !sum.taps.empty())
        sums[root] = std::move(sum);
  }
  return sums;
}

int64_t chooseBlockSize(const Period &period, const LongSums &sums) {
  double leastCost = 0;
  for (const auto &[root, sum] : sums)
    for (const Taps &taps : sum.taps)
      leastCost += static_cast<double>(taps.weights.size());
  int64_t best = 0;
  for (int64_t size : blockSizes)
    if (const double cost = costAsSpectra(period, sums, size); cost < leastCost)
      std::tie(best, leastCost) = std::pair(size, cost);
  return best;
}

} // namespace costream
