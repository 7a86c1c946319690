#include "partition/Fusion.h"

#include "partition/DeviceModel.h"
#include "partition/Expand.h"
#include "partition/Frames.h"
#include "partition/Sides.h"
#include "partition/TilePeriod.h"

#include <llvm/ADT/IntEqClasses.h>
#include <llvm/ADT/STLExtras.h>

#include <map>
#include <numeric>

namespace costream {
namespace {

using Nodes = std::vector<NodeId>;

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

/// A region in two, with every edge between them pointing from `before` to `after`.
struct Cut {
  Nodes before;
  Nodes after;
  double bytes = 0; ///< That cross it in one steady iteration.
};

class Fuser {
public:
  Fuser(const StreamGraph &graph, const Rates &rates, const ParallelForms &forms,
        const Settings &settings)
      : graph_(graph), rates_(rates), settings_(settings), forms_(forms) {}

  std::vector<Region> run(const std::vector<bool> &onDevice, const std::vector<Nodes> &together) {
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
        std::clamp(codeBudget / (1 + depthOf(candidates)), 16.0, limits_.arithmetic);

    std::vector<int> generation = findGenerations(fusable, together);
    std::map<int, Nodes> byGeneration;
    for (NodeId node : candidates)
      byGeneration[generation[node]].push_back(node);
    for (const auto &[number, nodes] : byGeneration)
      cover.add(coverAll(nodes));
    cover.add(coverScans(scans));
    return std::move(cover.kernels);
  }

private:
  /// The most unfusable nodes on any path to each node. No path between two fusable nodes of one
  /// generation leaves it, so merging them makes no cycle.
  std::vector<int> findGenerations(const std::vector<bool> &fusable,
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
            generation[leader[node]] =
                std::max(generation[leader[node]], generation[from] + (fusable[from] ? 0 : 1));
    return generation;
  }

  /// Calls `visit` with each edge inside `nodes`, and the indices of its ends, in topological
  /// order.
  template <typename Visit>
  void forEachInnerEdge(const Nodes &nodes, Visit visit) const {
    for (size_t to = 0; to < nodes.size(); ++to)
      for (EdgeId edge : graph_.nodes[nodes[to]].inputs)
        if (auto from = llvm::lower_bound(nodes, graph_.edges[edge].from);
            from != nodes.end() && *from == graph_.edges[edge].from)
          visit(edge, from - nodes.begin(), to);
  }

  /// The most operators on one path through `nodes`.
  int depthOf(const Nodes &nodes) const {
    std::vector<int> depths;
    for (NodeId node : nodes)
      depths.push_back(forms_[node] ? 1 : 0);
    forEachInnerEdge(nodes, [&](EdgeId, size_t from, size_t to) {
      depths[to] = std::max(depths[to], depths[from] + (forms_[nodes[to]] ? 1 : 0));
    });
    return depths.empty() ? 0 : *std::max_element(depths.begin(), depths.end());
  }

  double bytesOf(EdgeId id) const {
    const Edge &edge = graph_.edges[id];
    return static_cast<double>(rates_.repetitions[edge.from]) * static_cast<double>(edge.push) *
           static_cast<double>(edge.token.size());
  }

  double portBytesOf(const Region &region) const {
    double bytes = 0;
    for (EdgeId edge : llvm::concat<const EdgeId>(region.inputs, region.outputs))
      bytes += bytesOf(edge);
    return bytes;
  }

  /// Roughly what `node` adds to a period as long as a steady iteration.
  double termsOf(NodeId node) const {
    const Trace *form = forms_[node].get();
    if (!form)
      return 0;
    auto [entry, isNew] = operations_.try_emplace(form);
    if (isNew)
      entry->second = static_cast<double>(
          llvm::count_if(form->flow.terms, [](const Term &term) { return !term.isLeaf(); }));
    return entry->second * static_cast<double>(rates_.repetitions[node]) /
           static_cast<double>(form->firings);
  }

  bool hasSmallStreams(const Region &region) const {
    double terms = portBytesOf(region) / sizeof(float);

    forEachInnerEdge(region.nodes,
                     [&](EdgeId edge, size_t, size_t) { terms += bytesOf(edge) / 16; });
    return terms / periodsPerIteration(rates_, region, forms_) <= maxStreamTerms &&
           region.inputs.size() + region.outputs.size() <= device::maxPorts &&
           (settings_.enables("fusion") || depthOf(region.nodes) <= 1);
  }

  /// Prefers few bytes, few edges and halves of like size. Needs two or more connected nodes.
  Cut chooseCut(const Nodes &nodes) const {
    std::vector<size_t> depth(nodes.size());
    forEachInnerEdge(nodes, [&](EdgeId, size_t from, size_t to) {
      depth[to] = std::max(depth[to], depth[from] + 1);
    });
    // What changes as the cut moves past each depth.
    struct Change {
      double bytes = 0;
      int edges = 0;
      double terms = 0;
    };
    std::vector<Change> changes(*std::max_element(depth.begin(), depth.end()) + 1);
    forEachInnerEdge(nodes, [&](EdgeId edge, size_t from, size_t to) {
      for (auto [index, sign] : {std::pair(from, 1), std::pair(to, -1)}) {
        changes[depth[index]].bytes += sign * bytesOf(edge);
        changes[depth[index]].edges += sign;
      }
    });
    double allTerms = 0;
    for (size_t index = 0; index < nodes.size(); ++index) {
      changes[depth[index]].terms += 1 + termsOf(nodes[index]);
      allTerms += 1 + termsOf(nodes[index]);
    }

    Cut cut;
    size_t lastBefore = 0;
    double leastScore = HUGE_VAL;
    Change sum;
    for (size_t at = 0; at + 1 < changes.size(); ++at) {
      sum = {sum.bytes + changes[at].bytes, sum.edges + changes[at].edges,
             sum.terms + changes[at].terms};
      double share = sum.terms / allTerms;
      double score = sum.bytes * (4 + sum.edges) / std::pow(share * (1 - share), 0.25);
      if (score < leastScore)
        std::tie(lastBefore, leastScore, cut.bytes) = std::tuple(at, score, sum.bytes);
    }
    for (size_t index = 0; index < nodes.size(); ++index)
      (depth[index] <= lastBefore ? cut.before : cut.after).push_back(nodes[index]);
    return cut;
  }

  Cover coverAll(const Nodes &nodes) {
    llvm::IntEqClasses pieces(nodes.size());
    forEachInnerEdge(nodes, [&](EdgeId, size_t from, size_t to) { pieces.join(from, to); });
    pieces.compress();
    std::vector<Nodes> connected(pieces.getNumClasses());
    for (size_t index = 0; index < nodes.size(); ++index)
      connected[pieces[index]].push_back(nodes[index]);
    Cover cover;
    for (Nodes &piece : connected)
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
      return region.nodes.size() > 1 ? coverBoth(chooseCut(region.nodes))
                                     : coverAlone(region.nodes[0]);
    if (region.nodes.size() == 1 && codeSizeOf(*region.tiling) > mostTermsForFrames &&
        framesOf(region.nodes[0]))
      return coverAlone(region.nodes[0]);

    double periods = periodsPerIteration(rates_, region, forms_);
    region.work = tiled.arithmetic * periods + portBytesOf(region) / sizeof(float);
    Cover whole{{region}, tiled.cost * periods};
    auto keepWhole = [&, termsAfter = termsLeft_ - codeSizeOf(*region.tiling)] {
      termsLeft_ = termsAfter;
      return whole;
    };
    if (depthOf(region.nodes) <= 1)
      return keepWhole();
    Cut cut = chooseCut(region.nodes);
    constexpr double usualOverhead = 1.4;
    double hope = device::timeOf(tiled.arithmetic * periods, portBytesOf(region) + 2 * cut.bytes);
    if (whole.cost <= hope * usualOverhead)
      return keepWhole();
    Cover parts = coverBoth(cut);
    return parts.cost < whole.cost ? parts : keepWhole();
  }

  const StreamGraph &graph_;
  const Rates &rates_;
  const Settings &settings_;
  const ParallelForms &forms_;
  ClusterLimits limits_;
  int64_t effortLeft_ = maxEffort;
  int64_t termsLeft_ = maxProgramTerms;
  mutable llvm::DenseMap<const Trace *, double> operations_;
  mutable llvm::DenseMap<const Trace *, std::shared_ptr<const Frames>> frames_;
};

} // namespace

std::vector<Region> formKernels(const StreamGraph &graph, const Rates &rates,
                                const ParallelForms &forms, const std::vector<bool> &onDevice,
                                const std::vector<std::vector<NodeId>> &together,
                                const Settings &settings) {
  return Fuser(graph, rates, forms, settings).run(onDevice, together);
}

} // namespace costream
