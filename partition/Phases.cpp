#include "partition/Phases.h"

#include "partition/DeviceModel.h"
#include "partition/Spans.h"

namespace costream {
namespace {

// Past these, loops do better than straight-line code, and build much sooner.
constexpr int maxRegisters = 400;
constexpr size_t maxClusterTerms = 16'000;
constexpr size_t maxKernelTerms = 16'000;

class Cutter {
public:
  Cutter(const Period &period, const ClusterLimits &limits, const Settings &settings)
      : period_(period), limits_(limits), settings_(settings), spans_(period) {}

  std::optional<Tiling> run() {
    Tiling tiling{.tables = period_.tables, .lookupBytes = std::ssize(period_.tables)};
    size_t terms = 0;
    for (Span span; tiling.phases.empty() || span.first <= period_.levels;) {
      std::optional<ClusterLimits> size = sizeOfLargest(span);
      if (!size || size->registers > maxRegisters || period_.effortLeft <= 0)
        return std::nullopt;
      span = spans_.grow(span, [&](Span shorter, Span longer) {
        return fits(longer, *size) &&
               (!spans_.recomputes(shorter, longer.last) || paysToRecompute(shorter));
      });
      Coarsening step = coarsened(span);
      Phase &phase = tiling.phases.emplace_back(
          Phase{findForms(spans_.viewOf(span), step.groups, step.periods, settings_, tiling.tables),
                spans_.operatorsOf(span), step.periods});
      for (const Form &form : phase.forms)
        terms += form.terms.size();
      if (terms > maxKernelTerms)
        return std::nullopt;
      span = span.levelAfter();
    }
    tiling.buffers = spans_.buffersFor(tiling.phases.size());
    return tiling;
  }

private:
  std::optional<ClusterLimits> sizeOfLargest(Span span) {
    Atoms atoms = spans_.atomsOf(span);
    if (atoms.largestTerms > maxClusterTerms)
      return std::nullopt;
    Cluster cluster = extractCluster(spans_.viewOf(span), atoms.groups[atoms.largest], 1);
    if (cluster.flow.terms.size() > maxClusterTerms)
      return std::nullopt;
    double loadBytes = 0;
    for (const Term &term : cluster.flow.terms)
      loadBytes += term.kind == Term::Kind::Load ? sizeOf(term.type) : 0;
    return ClusterLimits{orderTerms(cluster).registers, device::costOf(cluster.flow), loadBytes};
  }

  Coarsening coarsened(Span span) {
    std::vector<StoreGroup> atoms = spans_.atomsOf(span).groups;
    return coarsen(spans_.viewOf(span), std::move(atoms), limits_, settings_);
  }

  /// Whether `span` fits in registers, or is hardly larger than its first level, of size `base`.
  bool fits(Span span, const ClusterLimits &base) {
    std::optional<ClusterLimits> size = sizeOfLargest(span);
    return size && size->registers <= std::max(limits_.registers, base.registers + 4) &&
           size->arithmetic <= std::max(limits_.mergedArithmetic, base.arithmetic * 1.25) &&
           size->footprint <= std::max(limits_.mergedLoadBytes, base.footprint);
  }

  /// Whether computing a window's overlap twice beats a trip through memory.
  bool paysToRecompute(Span span) {
    double together = coarsened({span.first, span.last + 1, span.index}).cost;
    double before = coarsened(span).cost;
    double after = coarsened(span.levelAfter()).cost;
    auto bytes = static_cast<double>(spans_.bytesLeftBy(span));
    double halo = spans_.overlapOf(span.last + 1);
    double tile = device::localMemoryBytes / 2.0 / bytes - halo;
    double throughLocal = tile > 0 ? before * halo / tile : HUGE_VAL;
    double throughGlobal = 2 * bytes * device::slotsPerGlobalByte;
    return together <= before + after + std::min(throughLocal, throughGlobal);
  }

  const Period &period_;
  const ClusterLimits &limits_;
  const Settings &settings_;
  Spans spans_;
};

} // namespace

std::optional<Tiling> cutIntoPhases(const Period &period, const ClusterLimits &limits,
                                    const Settings &settings) {
  return Cutter(period, limits, settings).run();
}

} // namespace costream
