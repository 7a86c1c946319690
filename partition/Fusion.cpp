#include "partition/Fusion.h"

#include "partition/Cuts.h"
#include "partition/DeviceModel.h"
#include "partition/Expand.h"
#include "partition/Frames.h"
#include "partition/Sides.h"
#include "partition/TilePeriod.h"

#include <llvm/ADT/STLExtras.h>

#include <map>
#include <numeric>

namespace costream {
namespace {

/// Bounds the time and memory that one region takes to compile.
constexpr int64_t maxPeriodTerms = 2'200'000;
constexpr double maxStreamTerms = 1'000'000;
/// Coarsening multiplies code, which the driver builds at every cold start.
constexpr double codeBudget = 30'000;
/// For the whole program: the terms that searches visit, which bound the time to compile it, and
/// those in its kernels, which bound the time to build them. Past either, operators keep their
/// loops.
constexpr int64_t maxEffort = 30'000'000;
constexpr int64_t maxProgramTerms = 40'000;
/// A frame that takes more code than this has few firings alike, and is better left as a loop.
constexpr int64_t mostTermsForFrames = 6000;
/// What a kernel costs besides the terms that its searches visit.
constexpr int64_t effortPerKernel = 10'000;
constexpr int64_t effortPerTerm = 2; ///< Of a period, to expand it.

/// Kernels, and their cost for one steady iteration.
struct Cover {
  std::vector<Region> kernels;
  double cost = 0;

  void add(Cover other) {
    llvm::move(other.kernels, std::back_inserter(kernels));
    cost += other.cost;
  }
};

class Fuser {
public:
  Fuser(const StreamGraph &graph, const Rates &rates, const ParallelForms &forms,
        const Settings &settings)
      : graph_(graph), rates_(rates), settings_(settings), forms_(forms),
        cuts_(graph, rates, forms) {}

  std::vector<Region> run(const std::vector<bool> &onDevice, const std::vector<int> &partOf,
                          const std::vector<Nodes> &together) {
    Cover cover;
    std::vector<bool> fusable(graph_.nodes.size());
    Nodes candidates;
    Nodes scans;
    for (NodeId node = 0; node < std::ssize(graph_.nodes); ++node) {
      fusable[node] =
          onDevice[node] && (graph_.nodes[node].isRouter() || forms_[node]) && !hasScan(node);
      if (fusable[node])
        candidates.push_back(node);
      else if (onDevice[node] && hasScan(node))
        scans.push_back(node);
      else if (onDevice[node])
        cover.add(coverAlone(node));
    }
    limits_.arithmetic =
        std::clamp(codeBudget / (1 + cuts_.depthOf(candidates)), 16.0, limits_.arithmetic);

    limits_.registers = settings_.shape.registers.value_or(limits_.registers);
    limits_.periods = settings_.shape.coarsening.value_or(INT_MAX);

    std::vector<int> generation = findGenerations(fusable, partOf, together);
    std::map<int, Nodes> byGeneration;
    for (NodeId node : candidates)
      byGeneration[generation[node]].push_back(node);
    for (const auto &[number, nodes] : byGeneration)
      cover.add(coverAll(nodes));
    cover.add(coverScans(scans));
    return std::move(cover.kernels);
  }

private:
  /// The most unfusable nodes and changes of part on any path to each node. No path between two
  /// fusable nodes of one generation leaves it, so merging them makes no cycle.
  std::vector<int> findGenerations(const std::vector<bool> &fusable, const std::vector<int> &partOf,
                                   const std::vector<Nodes> &together) const {
    std::vector<int> generation(graph_.nodes.size());
    std::vector<NodeId> leader(graph_.nodes.size());
    std::iota(leader.begin(), leader.end(), 0);
    for (const Nodes &group : together)
      for (NodeId node : group)
        leader[node] = group.front();
    // A group waits for its last member's inputs, so each group can take one more sweep.
    for (size_t sweep = 0; sweep <= together.size(); ++sweep)
      for (NodeId node = 0; node < std::ssize(graph_.nodes); ++node)
        for (EdgeId edge : graph_.nodes[node].inputs)
          if (NodeId from = leader[graph_.edges[edge].from]; from != leader[node])
            generation[leader[node]] = std::max(
                generation[leader[node]],
                generation[from] + (fusable[from] && partOf[from] == partOf[node] ? 0 : 1));
    return generation;
  }

  bool hasSmallStreams(const Region &region) const {
    const double terms =
        cuts_.portBytesOf(region) / sizeof(float) + cuts_.innerBytesOf(region) / 16;
    return terms / periodsPerIteration(rates_, region, forms_) <= maxStreamTerms &&
           region.inputs.size() + region.outputs.size() <= device::maxPorts &&
           (settings_.enables("fusion") || cuts_.depthOf(region.nodes) <= 1);
  }

  Cover coverAll(const Nodes &nodes) {
    Cover cover;
    for (Nodes &piece : cuts_.connectedPieces(nodes))
      cover.add(coverConnected(makeRegion(graph_, Region::Kind::Tiled, std::move(piece))));
    return cover;
  }

  Cover coverBoth(const Cut &cut) {
    Cover cover = coverAll(cut.before);
    cover.add(coverAll(cut.after));
    return cover;
  }

  /// The last resort: an operator keeps its loops if it can, and the rest is left to the host.
  Cover coverAlone(NodeId node) const {
    if (graph_.nodes[node].isRouter())
      return {{}, HUGE_VAL};
    Region region = makeRegion(graph_, Region::Kind::Looped, {node});
    region.frames = framesOf(node);
    if (!region.frames && !suitsDevice(*graph_.nodes[node].op))
      return {{}, HUGE_VAL};
    return {{region}, HUGE_VAL};
  }

  std::shared_ptr<const Frames> framesOf(NodeId node) const {
    const Trace *form = forms_[node].get();
    if (!form || form->firings == 1 || !settings_.enables("frames"))
      return nullptr;
    auto [entry, isNew] = frames_.try_emplace(form);
    if (isNew)
      entry->second = findFrames(graph_, node, *form);
    return entry->second;
  }

  /// A scan is a kernel of its own.
  bool hasScan(NodeId node) const { return forms_[node] && forms_[node]->scan; }

  TiledPeriod tile(const Region &region) {
    if (region.outputs.empty() || !hasSmallStreams(region))
      return {};
    std::optional<Period> period =
        expandPeriod(graph_, rates_, region, forms_, maxPeriodTerms, settings_);
    if (!period)
      return {};
    period->effortLeft = effortLeft_ - effortPerKernel - effortPerTerm * period->flow.size();
    const TiledPeriod tiled = tilePeriod(*period, limits_, termsLeft_, settings_);
    effortLeft_ = period->effortLeft;
    return tiled;
  }

  /// Each gets an equal share of the code that is left. Instances of one operator stand or fall
  /// together, since those on the host would hold back the rest.
  Cover coverScans(const Nodes &scans) {
    Cover cover;
    std::vector<Location> refused;
    for (size_t index = 0; index < scans.size(); ++index) {
      const Location location = graph_.nodes[scans[index]].op->location;
      if (llvm::is_contained(refused, location))
        continue;
      const int64_t forOthers =
          termsLeft_ - termsLeft_ / std::ssize(std::span(scans).subspan(index));
      termsLeft_ -= forOthers;
      Cover own = coverConnected(makeRegion(graph_, Region::Kind::Tiled, {scans[index]}));
      termsLeft_ += forOthers;
      if (own.kernels.empty())
        refused.push_back(location);
      cover.add(std::move(own));
    }
    return cover;
  }

  /// One kernel, unless that does not fit or two would be faster.
  Cover coverConnected(Region region) {
    if (effortLeft_ <= 0 || termsLeft_ <= termsPerKernel) {
      Cover cover;
      for (NodeId node : region.nodes)
        cover.add(coverAlone(node));
      return cover;
    }
    // What one instance of an operator found holds for the next.
    auto isFramed = [&](NodeId node) { return frames_.lookup(forms_[node].get()) != nullptr; };
    const TiledPeriod tiled = llvm::any_of(region.nodes, isFramed) ? TiledPeriod{} : tile(region);
    region.tiling = tiled.tiling;
    if (!region.tiling)
      return region.nodes.size() > 1 ? coverBoth(cuts_.chooseCut(region.nodes))
                                     : coverAlone(region.nodes[0]);
    if (region.nodes.size() == 1 && codeSizeOf(*region.tiling) > mostTermsForFrames &&
        framesOf(region.nodes[0]))
      return coverAlone(region.nodes[0]);

    double periods = periodsPerIteration(rates_, region, forms_);
    region.work = tiled.arithmetic * periods + cuts_.portBytesOf(region) / sizeof(float);
    Cover whole{{region}, tiled.cost * periods};
    auto keepWhole = [&, termsAfter = termsLeft_ - codeSizeOf(*region.tiling)] {
      termsLeft_ = termsAfter;
      return whole;
    };
    if (cuts_.depthOf(region.nodes) <= 1)
      return keepWhole();
    Cut cut = cuts_.chooseCut(region.nodes);
    constexpr double usualOverhead = 1.4;
    double hope = device::timeOf({.arithmetic = tiled.arithmetic * periods,
                                  .bytes = cuts_.portBytesOf(region) + 2 * cut.bytes});
    if (whole.cost <= hope * usualOverhead)
      return keepWhole();
    Cover parts = coverBoth(cut);
    return parts.cost < whole.cost ? parts : keepWhole();
  }

  const StreamGraph &graph_;
  const Rates &rates_;
  const Settings &settings_;
  const ParallelForms &forms_;
  Cuts cuts_;
  ClusterLimits limits_;
  int64_t effortLeft_ = maxEffort;
  int64_t termsLeft_ = maxProgramTerms;
  mutable llvm::DenseMap<const Trace *, std::shared_ptr<const Frames>> frames_;
};

} // namespace

std::vector<Region> formKernels(const StreamGraph &graph, const Rates &rates,
                                const ParallelForms &forms, const std::vector<bool> &onDevice,
                                const std::vector<int> &partOf,
                                const std::vector<std::vector<NodeId>> &together,
                                const Settings &settings) {
  return Fuser(graph, rates, forms, settings).run(onDevice, partOf, together);
}

} // namespace costream
