#include "partition/native/VectorPhases.h"

#include "partition/Spans.h"
#include "partition/native/VectorForms.h"

#include <llvm/ADT/STLExtras.h>

namespace costream {
namespace {

/// Levels merge up to this many operations in an atom, which leaves room to interleave two.
constexpr int64_t mostAtomOperations = mostClusterOperations / 2;

class Cutter {
public:
  Cutter(const Period &period, const core::Lanes &lanes, const Settings &settings)
      : period_(period), lanes_(lanes), settings_(settings), spans_(period) {}

  std::optional<VectorPlan> run(int64_t maxTerms) {
    VectorPlan plan{.vectors = lanes_.vectors, .lanes = lanes_.count, .tables = period_.tables};
    for (Span span; plan.phases.empty() || span.first <= period_.levels; span = span.levelAfter()) {
      const Size base = sizeOfLargest(span, maxTerms);
      if (base.operations > maxTerms)
        return std::nullopt;
      span = spans_.grow(span, [&](Span shorter, Span longer) {
        return prefers(shorter, longer, std::max(mostAtomOperations, base.operations * 5 / 4));
      });
      const std::vector<StoreGroup> &groups = clustersOf(span).groups;
      spans_.atomsOf(span);
      plan.phases.push_back(
          {findVectorForms(spans_.viewOf(span), groups, lanes_), spans_.operatorsOf(span)});
      for (const VectorForm &form : plan.phases.back().forms)
        maxTerms -= countOperations(form.flow);
      if (maxTerms < 0)
        return std::nullopt;
      known_.clear();
    }
    for (const Buffer &buffer : spans_.buffersFor(plan.phases.size()))
      plan.buffers.push_back({buffer.kind, buffer.periodBytes, buffer.periodBytes, buffer.lead});
    return plan;
  }

private:
  struct Size {
    int64_t operations = 0;
    int64_t loads = 0;
  };

  /// Past `limit` operations, it does not count the loads.
  Size sizeOfLargest(Span span, int64_t limit) {
    const Atoms atoms = spans_.atomsOf(span);
    if (std::cmp_greater(atoms.largestTerms, limit))
      return {static_cast<int64_t>(atoms.largestTerms)};
    const Dataflow flow = extractCluster(spans_.viewOf(span), atoms.groups[atoms.largest], 1).flow;
    auto isLoad = [](const Term &term) { return term.kind == Term::Kind::Load; };
    return {countOperations(flow), llvm::count_if(flow.terms, isLoad)};
  }

  const Clusters &clustersOf(Span span) {
    auto [entry, isNew] = known_.try_emplace({span.first, span.last});
    if (isNew) {
      const std::vector<StoreGroup> atoms = spans_.atomsOf(span).groups;
      entry->second = mergeAtoms(spans_.viewOf(span), atoms, lanes_, settings_);
    }
    return entry->second;
  }

  bool prefers(Span shorter, Span longer, int64_t mostOperations) {
    const Size size = sizeOfLargest(longer, mostOperations);
    if (size.operations > mostOperations)
      return false;
    const bool overlaps = spans_.recomputes(shorter, longer.last);
    if (!overlaps && size.loads <= core::unitOf(lanes_.vectors).registers / 2 &&
        size.operations <= mostAtomOperations / 2)
      return true;
    const double together = clustersOf(longer).cycles;
    const double before = clustersOf(shorter).cycles;
    spans_.atomsOf(shorter);
    const int64_t bytes = spans_.bytesLeftBy(shorter) * lanes_.count;
    const double after = clustersOf({shorter.last + 1, longer.last, shorter.index + 1}).cycles;
    // A halo takes room in the cache, and each strip copies it.
    const int64_t halo = overlaps ? spans_.bytesLeftBy(shorter) * spans_.overlapOf(longer.last) : 0;
    const double copies = double(halo) / core::secondCacheBytes;
    return together <=
           before + after +
               double(bytes) * (1 + copies) * core::cyclesPerCachedByte(3 * bytes + halo);
  }

  const Period &period_;
  const core::Lanes &lanes_;
  const Settings &settings_;
  Spans spans_;
  /// By first and last level, while one phase grows.
  std::map<std::pair<int32_t, int32_t>, Clusters> known_;
};

} // namespace

std::optional<VectorPlan> cutIntoVectorPhases(const Period &period, const core::Lanes &lanes,
                                              int64_t maxTerms, const Settings &settings) {
  return Cutter(period, lanes, settings).run(maxTerms);
}

} // namespace costream
