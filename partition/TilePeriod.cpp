#include "partition/TilePeriod.h"

#include "partition/DeviceModel.h"
#include "partition/Launches.h"
#include "partition/MergeLinear.h"
#include "partition/Parts.h"
#include "partition/Phases.h"
#include "partition/Spectra.h"
#include "partition/SplitLevels.h"
#include "partition/TileSize.h"
#include "transform/ParallelForm.h"

#include <llvm/ADT/STLExtras.h>

namespace costream {
namespace {

/// Bounds the time and memory that the searches over one period take.
constexpr int64_t maxWholeTerms = 1'000'000;

/// The tile of a scan has only so many blocks, so larger clusters would leave work-items idle.
constexpr ClusterLimits scanLimits{
    .arithmetic = 256, .periods = 1, .mergedArithmetic = 256, .mergedLoadBytes = 256};

class Tiler {
public:
  Tiler(int64_t &effortLeft, const ClusterLimits &limits, int64_t maxTerms,
        const Settings &settings)
      : effortLeft_(effortLeft), limits_(limits), maxTerms_(maxTerms), settings_(settings) {}

  TiledPeriod tileWhole(Period &period) {
    prepare(period);
    if (period.scan)
      return finish(tileScan(period, *period.scan), period, 1);
    if (mayRegroup(settings_, "spectra"))
      if (std::optional<SpectralPeriod> spectral = convolveBySpectra(period))
        if (std::optional<Tiling> tiling = tileLaunches(spectral->period))
          return finish(std::move(tiling), spectral->period, 1 / double(spectral->blockSize));
    return finish(tile(period, limits_), period, 1);
  }

  TiledPeriod tileInParts(const Period &period) {
    std::optional<BlockedPeriod> blocked = divideIntoParts(period);
    if (!blocked)
      return {};
    prepare(blocked->part);
    ClusterLimits onePeriod = limits_;
    onePeriod.periods = 1;
    return finish(tile(blocked->part, onePeriod, std::nullopt, blocked->parts), blocked->part,
                  double(blocked->parts.count));
  }

private:
  void prepare(Period &period) {
    period.effortLeft = effortLeft_;
    arrangeLevels(period, settings_);
    if (period.scan)
      trimLeads(period);
    effortLeft_ = period.effortLeft;
  }

  std::optional<Tiling> tile(const Period &period, const ClusterLimits &limits,
                             std::optional<Scan> scan = {}, std::optional<Parts> parts = {}) {
    period.effortLeft = effortLeft_;
    std::optional<Tiling> tiling = cutIntoPhases(period, limits, settings_);
    effortLeft_ = period.effortLeft;
    if (!tiling)
      return std::nullopt;
    tiling->scan = std::move(scan);
    tiling->parts = std::move(parts);
    if (codeSizeOf(*tiling) > maxTerms_)
      return std::nullopt;
    return chooseTileSize(std::move(*tiling), settings_);
  }

  std::optional<Tiling> tileScan(const Period &period, Scan scan) {
    std::optional<Tiling> summaries = tile(partOf(period, /*lastPort=*/true), scanLimits, scan);
    if (!summaries)
      return std::nullopt;
    scan.summaries = std::make_shared<const Tiling>(std::move(*summaries));
    return tile(partOf(period, /*lastPort=*/false), scanLimits, scan);
  }

  std::optional<Tiling> tileLaunches(const Period &period) {
    // A product of spectra reuses its factors only across periods, which are long.
    ClusterLimits limits = limits_;
    limits.localStepBytes = device::localMemoryBytes / 2;
    std::vector<Tiling> earlier;
    for (const Period &launch : cutIntoLaunches(period)) {
      std::optional<Tiling> tiling = tile(launch, limits);
      if (!tiling)
        return std::nullopt;

      earlier.push_back(std::move(*tiling));
    }
    Tiling last = std::move(earlier.back());
    earlier.pop_back();
    last.earlier = std::move(earlier);

    return codeSizeOf(last) > maxTerms_ ? std::nullopt : std::optional(std::move(last));
  }

  /// The period that was given is `count` of `tiled`.
  static TiledPeriod finish(std::optional<Tiling> tiling, const Period &tiled, double count) {
    if (!tiling)
      return {};
    double cost = device::scoreOf(tiling->demand);
    for (const Tiling &launch : tiling->earlier)
      cost += device::scoreOf(launch.demand);
    return {std::make_shared<const Tiling>(std::move(*tiling)), cost * count,
            device::costOf(tiled.flow) * count};
  }

  int64_t &effortLeft_;
  const ClusterLimits &limits_;
  int64_t maxTerms_;
  const Settings &settings_;
};

} // namespace

void arrangeLevels(Period &period, Settings settings) {
  // A scan adds up the rounding of its summaries, so they keep their order. And its blocks are
  // chains, in which layers would find nothing to do at once.
  if (period.scan)
    settings.disabled.insert({"linear-merging", "layers"});
  if (mayRegroup(settings, "linear-merging"))
    mergeLinearLevels(period);
  splitLargeLevels(period, settings);
  retime(period);
}

TiledPeriod tilePeriod(Period &period, const ClusterLimits &limits, int64_t maxTerms,
                       const Settings &settings) {
  Tiler tiler(period.effortLeft, limits, maxTerms, settings);
  const bool isLarge = llvm::any_of(period.portBytes,
                                    [](int64_t bytes) { return bytes > device::localMemoryBytes; });
  if (isLarge && !period.scan && settings.enables("blocking") && settings.enables("staging"))
    if (TiledPeriod inParts = tiler.tileInParts(period); inParts.tiling)
      return inParts;
  return period.flow.size() > maxWholeTerms ? TiledPeriod{} : tiler.tileWhole(period);
}

int64_t codeSizeOf(const Tiling &tiling) {
  int64_t terms = termsPerKernel;
  for (const Phase &phase : tiling.phases)
    for (const Form &form : phase.forms)
      terms += std::ssize(form.terms);
  if (tiling.scan && tiling.scan->summaries)
    terms += codeSizeOf(*tiling.scan->summaries) + termsPerKernel;
  for (const Tiling &launch : tiling.earlier)
    terms += codeSizeOf(launch);
  return terms;
}

} // namespace costream
