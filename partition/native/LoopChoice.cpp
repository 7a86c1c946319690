#include "partition/native/LoopChoice.h"

#include "partition/Work.h"
#include "partition/native/CoreModel.h"
#include "runtime/model/Estimate.h"

namespace costream {
namespace {

/// A shorter firing is not worth dividing among threads.
constexpr double leastSharedCycles = 200'000;
/// For each sum that no longer waits for the one before, up to four vectors of them.
constexpr double gainOfInterleaving = 0.9;

/// Steps have fixed bounds even where those of the firing's own loops depend on each other.
double cyclesOfFiring(std::span<const LaneStep> steps, const Spread &spread) {
  double work = 0;
  for (const LaneStep &step : steps)
    work += double(step.items) * estimateWork(step.code);
  return work / double(spread.firings) * runtime::CyclesPerOperation;
}

} // namespace

LoopChoice chooseLoops(const Rates &rates, const Region &region, Vectors vectors) {
  const auto firings = double(rates.repetitions[region.nodes.front()]);
  LoopChoice choice{.cycles = region.work / firings * runtime::CyclesPerOperation};
  if (!region.spread)
    return choice;
  int64_t sums = 0;
  for (const Spread::Step &step : region.spread->steps) {
    choice.steps.push_back(shapeForLanes(*region.spread, step, vectors));
    sums = std::max(sums, choice.steps.back().sumsInFlight);
  }
  choice.cycles = std::min(choice.cycles, cyclesOfFiring(choice.steps, *region.spread));
  if (sums > 0) {
    choice.hasPlainCode = false;
    choice.cycles /=
        gainOfInterleaving * double(std::min<int64_t>(sums, core::unitOf(vectors).bytes));
  } else if (region.spread->firings > 1 || choice.cycles < leastSharedCycles) {
    choice.steps.clear();
  }
  return choice;
}

} // namespace costream
