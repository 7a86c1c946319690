#include "partition/TilePeriod.h"

#include "partition/MergeLinear.h"
#include "partition/Phases.h"
#include "partition/ScanNetwork.h"
#include "partition/SplitLevels.h"
#include "partition/TileSize.h"
#include "transform/ParallelForm.h"

#include <llvm/ADT/STLExtras.h>

namespace costream {
namespace {

/// The tile of a scan has only so many blocks, so larger clusters would leave work-items idle.
constexpr ClusterLimits scanLimits{
    .arithmetic = 256, .periods = 1, .mergedArithmetic = 256, .mergedLoadBytes = 256};

std::shared_ptr<const Tiling> tile(const Period &period, std::optional<Scan> scan,
                                   const ClusterLimits &limits, int64_t maxTerms,
                                   const Settings &settings) {
  std::optional<Tiling> tiling = cutIntoPhases(period, limits, settings);
  if (!tiling)
    return nullptr;
  tiling->scan = std::move(scan);
  if (codeSizeOf(*tiling) > maxTerms)
    return nullptr;
  tiling = chooseTileSize(std::move(*tiling), settings);
  return tiling ? std::make_shared<const Tiling>(std::move(*tiling)) : nullptr;
}

/// What `period` stores to its last port, or else to the others.
Period partOf(Period period, bool lastPort) {
  llvm::erase_if(period.flow.stores, [&](const Store &store) {
    return (store.target + 1 == std::ssize(period.portBytes)) != lastPort;
  });
  compact(period);
  return period;
}

} // namespace

void preparePeriod(Period &period, const Settings &settings) {
  // A scan adds up the rounding of its summaries, so they keep their order.
  if (mayRegroup(settings, "linear-merging") && !period.scan)
    mergeLinearLevels(period);
  // With a block for each work-item, nothing is too much for one.
  if (!period.scan || period.scan->blocks < maxBlocksPerScan)
    splitLargeLevels(period, settings);
  retime(period);
}

std::shared_ptr<const Tiling> tilePeriod(const Period &period, const ClusterLimits &limits,
                                         int64_t maxTerms, const Settings &settings) {
  if (!period.scan)
    return tile(period, std::nullopt, limits, maxTerms, settings);
  Scan scan = *period.scan;
  auto tilePart = [&](bool lastPort) {
    const Period part = partOf(period, lastPort);
    std::shared_ptr<const Tiling> tiling = tile(part, scan, scanLimits, maxTerms, settings);
    period.effortLeft = part.effortLeft;
    return tiling;
  };
  scan.summaries = tilePart(/*lastPort=*/true);
  return scan.summaries ? tilePart(/*lastPort=*/false) : nullptr;
}

int64_t codeSizeOf(const Tiling &tiling) {
  int64_t terms = termsPerKernel;
  for (const Phase &phase : tiling.phases)
    for (const Form &form : phase.forms)
      terms += std::ssize(form.terms);
  if (tiling.scan && tiling.scan->summaries)
    terms += codeSizeOf(*tiling.scan->summaries) + termsPerKernel;
  return terms;
}

} // namespace costream
