#include "partition/native/PlanVectors.h"

#include "partition/Expand.h"
#include "partition/Spectra.h"
#include "partition/TilePeriod.h"
#include "partition/Work.h"
#include "partition/native/Strips.h"
#include "partition/native/VectorForms.h"
#include "partition/native/VectorPhases.h"
#include "partition/native/Words.h"
#include "transform/ScanRule.h"

#include <llvm/ADT/STLExtras.h>

namespace costream {
namespace {

constexpr int64_t mostRepeats = 16;
/// Bounds the time that trying a longer period takes.
constexpr int64_t mostRepeatedTerms = 50'000;
/// A longer period makes larger tiles and more code, so it must gain this much.
constexpr double worthwhile = 0.88;
/// For the regions that the OpenCL side chose, after which searches take what they have.
constexpr int64_t effortForAllRegions = 20'000'000;
constexpr double cyclesPerCarriedWord = 14;

/// Where 64-bit scalars do most of the work, fewer lanes keep each of those in one register.
core::Lanes chooseLanes(const Period &period, Vectors vectors, const Settings &settings) {
  int64_t wideLessNarrow = 0;
  for (const Term &term : period.flow.terms)
    if (term.kind != Term::Kind::Constant)
      wideLessNarrow += sizeOf(term.type) == 8 ? 1 : -1;
  return {vectors, core::unitOf(vectors).bytes / (wideLessNarrow > 0 ? 8 : 4),
          settings.strictFloats};
}

class Planner {
public:
  Planner(const Period &period, Vectors vectors, int64_t maxTerms, const Settings &settings)
      : period_(period), lanes_(chooseLanes(period, vectors, settings)), maxTerms_(maxTerms),
        settings_(settings) {}

  /// Repeating a period gives a port whole blocks to transpose, and a phase more atoms to merge.
  std::optional<VectorPlan> run() {
    const int64_t least = periodsForWholeWords(period_);
    std::optional<VectorPlan> best = planRepeated(least);
    for (int64_t repeats = 2 * least;
         best && repeats <= std::min(mostRepeats * least, 4 * best->repeats) &&
         repeats * period_.flow.size() <= mostRepeatedTerms && period_.effortLeft > 0;
         repeats *= 2)
      if (std::optional<VectorPlan> longer = planRepeated(repeats);
          longer &&
          longer->cycles / double(repeats) < worthwhile * best->cycles / double(best->repeats))
        best = std::move(longer);
    return best;
  }

private:
  std::optional<VectorPlan> planRepeated(int64_t repeats) {
    if (!period_.scan)
      return plan(period_, repeats);
    std::optional<VectorPlan> summaries = plan(partOf(period_, /*lastPort=*/true), repeats);
    std::optional<VectorPlan> rest = plan(partOf(period_, /*lastPort=*/false), repeats);
    if (!summaries || !rest)
      return std::nullopt;
    rest->scan = period_.scan;
    rest->cycles += summaries->cycles + cyclesPerCarriedWord * double(rest->tilePeriods()) *
                                            double(period_.scan->rule->initial.size());
    rest->summaries = std::make_shared<const VectorPlan>(std::move(*summaries));
    return rest;
  }

  std::optional<VectorPlan> plan(const Period &shortest, int64_t repeats) {
    Period period = repeatPeriod(shortest, repeats);
    // A halo is a whole tile of every row, which costs more than a short overlap does.
    if (std::optional<Period> own = withOwnOverlaps(period, period.flow.size() * 9 / 8))
      period = std::move(*own);
    widenToWords(period);
    simplifySelects(period);
    period.effortLeft = period_.effortLeft - period.flow.size();
    std::optional<VectorPlan> plan = cutIntoVectorPhases(period, lanes_, maxTerms_, settings_);
    period_.effortLeft = period.effortLeft;
    if (plan) {
      plan->repeats = repeats;
      layOutStrips(*plan, lanes_);
    }
    return plan;
  }

  const Period &period_;
  core::Lanes lanes_;
  int64_t maxTerms_;
  const Settings &settings_;
};

} // namespace

std::shared_ptr<const VectorPlan> planVectors(Period &period, Vectors vectors, int64_t maxTerms,
                                              const Settings &settings) {
  arrangeLevels(period, settings);
  std::optional<VectorPlan> plan;
  if (!period.scan && mayRegroup(settings, "spectra"))
    if (std::optional<SpectralPeriod> spectral = convolveBySpectra(period)) {
      spectral->period.effortLeft = period.effortLeft;
      plan = Planner(spectral->period, vectors, maxTerms, settings).run();
      period.effortLeft = spectral->period.effortLeft;
    }
  if (!plan)
    plan = Planner(period, vectors, maxTerms, settings).run();
  return plan ? std::make_shared<const VectorPlan>(std::move(*plan)) : nullptr;
}

void addVectorPlans(const StreamGraph &graph, const Rates &rates, const ParallelForms &forms,
                    std::vector<Region> &regions, const Settings &settings) {
  for (size_t index = 0; index < settings.vectors.size(); ++index) {
    int64_t effortLeft = effortForAllRegions;
    for (Region &region : regions) {
      if (region.kind != Region::Kind::Tiled || index < region.vectorPlans.size())
        continue;
      Period period =
          expandPeriod(graph, rates, region, forms, INT32_MAX, settings, nativeScanBlocks).value();
      period.effortLeft = effortLeft;
      region.vectorPlans.push_back(
          planVectors(period, settings.vectors[index], INT64_MAX / 2, settings));
      effortLeft = period.effortLeft;
    }
  }
}

int64_t codeSizeOf(const VectorPlan &plan) {
  int64_t terms = termsPerKernel + (plan.summaries ? codeSizeOf(*plan.summaries) : 0);
  for (const VectorPhase &phase : plan.phases)
    for (const VectorForm &form : phase.forms)
      terms += countOperations(form.flow);
  return terms;
}

double cyclesPerIteration(const StreamGraph &graph, const Rates &rates, const Region &region,
                          const VectorPlan &plan) {
  const RowBuffer &output = plan.buffers[region.inputs.size() + (plan.scan ? 1 : 0)];
  return plan.cycles * bytesPerIteration(graph, rates, region.outputs[0]) /
         double(plan.advanceOf(output));
}

} // namespace costream
