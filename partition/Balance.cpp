#include "partition/Balance.h"

#include <llvm/Support/ErrorHandling.h>
#include <metis.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>
#include <span>
#include <utility>

namespace costream {
namespace {

/// METIS adds weights up in 32 bits, so each kind is scaled to this total.
constexpr double scaledTotal = 1 << 24;
/// How far above an even share a part may be, in thousandths.
constexpr int tolerance = 30;
constexpr double slack = 1 + tolerance / 1000.0;
/// Of vertices. A small graph is cut several times, and the best cut is kept.
constexpr size_t mostForSeveralTries = 1000;

idx_t scale(double weight, double total) {
  return 1 + (total > 0 ? static_cast<idx_t>(weight / total * scaledTotal) : 0);
}

double sumOf(std::span<const double> weights) {
  return std::accumulate(weights.begin(), weights.end(), 0.0);
}

/// Each link once in each direction, and none from a vertex to itself, as METIS needs them.
std::vector<std::map<int, double>> neighboursOf(const WeightedGraph &graph) {
  std::vector<std::map<int, double>> neighbours(graph.weights.size());
  for (const auto &[from, to, weight] : graph.links)
    if (from != to) {
      neighbours[from][to] += weight;
      neighbours[to][from] += weight;
    }
  return neighbours;
}

/// The side, 0 or 1, of each vertex. Side 0 aims at `share` of the weight.
std::vector<idx_t> bisect(const WeightedGraph &graph, double share) {
  const std::vector<std::map<int, double>> neighbours = neighboursOf(graph);
  double linkTotal = 0;
  for (const WeightedGraph::Link &link : graph.links)
    linkTotal += link.weight;
  const double total = sumOf(graph.weights);
  std::vector<idx_t> weights;
  std::vector<idx_t> starts{0};
  std::vector<idx_t> targets;
  std::vector<idx_t> linkWeights;
  for (size_t vertex = 0; vertex < graph.weights.size(); ++vertex) {
    weights.push_back(scale(graph.weights[vertex], total));
    for (const auto &[target, weight] : neighbours[vertex]) {
      targets.push_back(target);
      linkWeights.push_back(scale(weight, linkTotal));
    }
    starts.push_back(static_cast<idx_t>(targets.size()));
  }

  std::array<idx_t, METIS_NOPTIONS> options{};
  METIS_SetDefaultOptions(options.data());
  options[METIS_OPTION_SEED] = 1;
  options[METIS_OPTION_NCUTS] = graph.weights.size() <= mostForSeveralTries ? 8 : 1;
  options[METIS_OPTION_UFACTOR] = tolerance;
  std::array<real_t, 2> shares{static_cast<real_t>(share), static_cast<real_t>(1 - share)};
  auto vertices = static_cast<idx_t>(weights.size());
  idx_t constraints = 1;
  idx_t parts = 2;
  idx_t cut = 0;
  std::vector<idx_t> sides(weights.size());
  if (METIS_PartGraphRecursive(&vertices, &constraints, starts.data(), targets.data(),
                               weights.data(), nullptr, linkWeights.data(), &parts, shares.data(),
                               nullptr, options.data(), &cut, sides.data()) != METIS_OK)
    llvm::report_fatal_error("METIS could not partition the program");
  return sides;
}

/// Gives each vertex, heaviest first, to the part that it leaves least full. It ignores the links.
std::vector<int> dealGreedily(const std::vector<double> &weights, std::span<const double> shares) {
  std::vector<int> order(weights.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int vertex) { return weights[vertex]; });
  std::vector<double> loads(shares.size());
  std::vector<int> partOf(weights.size());
  for (const int vertex : order) {
    auto fullness = [&](int part) { return (loads[part] + weights[vertex]) / shares[part]; };
    for (int part = 1; part < std::ssize(shares); ++part)
      partOf[vertex] = fullness(part) < fullness(partOf[vertex]) ? part : partOf[vertex];
    loads[partOf[vertex]] += weights[vertex];
  }
  return partOf;
}

/// The recursion is ours because METIS's own prints to standard output when a side is empty, which
/// one heavy vertex is enough to cause.
std::vector<int> divide(const WeightedGraph &graph, std::span<const double> shares) {
  if (shares.size() == 1)
    return std::vector<int>(graph.weights.size());
  if (graph.weights.size() <= shares.size())
    return dealGreedily(graph.weights, shares);
  const auto first = static_cast<int>(shares.size() / 2);
  const std::vector<idx_t> sides = bisect(graph, sumOf(shares.first(first)) / sumOf(shares));
  std::array<WeightedGraph, 2> halves;
  std::vector<int> indexInHalf;
  for (size_t vertex = 0; vertex < sides.size(); ++vertex) {
    indexInHalf.push_back(static_cast<int>(halves[sides[vertex]].weights.size()));
    halves[sides[vertex]].weights.push_back(graph.weights[vertex]);
  }
  for (const auto &[from, to, weight] : graph.links)
    if (sides[from] == sides[to])
      halves[sides[from]].links.push_back({indexInHalf[from], indexInHalf[to], weight});
  const std::array inner{divide(halves[0], shares.first(first)),
                         divide(halves[1], shares.subspan(first))};
  std::vector<int> partOf(graph.weights.size());
  for (size_t vertex = 0; vertex < sides.size(); ++vertex)
    partOf[vertex] =
        static_cast<int>(sides[vertex]) * first + inner[sides[vertex]][indexInHalf[vertex]];
  return partOf;
}

/// Improves an answer by moving one vertex, or exchanging two, at a time.
class Refiner {
public:
  Refiner(const WeightedGraph &graph, const std::vector<double> &shares, std::vector<int> &partOf)
      : weights_(graph.weights), shares_(shares), partOf_(partOf),
        loads_(qualityOf(graph, shares, partOf).loads), neighbours_(neighboursOf(graph)) {}

  /// Moves a vertex from the fullest part to another, or exchanges it for a lighter one from the
  /// emptiest. Of the changes that do nearly as much as the best, it takes the one that cuts least.
  bool relieveFullest() {
    const auto [light, heavy] = extremes();
    const double before = fullness(heavy);
    if (before <= evenFullness() * slack)
      return false;
    std::vector<Change> changes;
    std::map<double, int> returns;
    for (int vertex = 0; vertex < std::ssize(weights_); ++vertex)
      if (partOf_[vertex] == light)
        returns.emplace(weights_[vertex], vertex);
    const double evening =
        (before - fullness(light)) / (1 / shares_[heavy] + 1 / shares_[light]); // The ideal shift.
    for (int vertex = 0; vertex < std::ssize(weights_); ++vertex) {
      if (partOf_[vertex] != heavy)
        continue;
      changes.push_back(changeOf(vertex, light, nothing));
      auto other = returns.lower_bound(weights_[vertex] - evening);
      if (other != returns.begin())
        --other;
      for (int tried = 0; tried < 2 && other != returns.end(); ++tried, ++other)
        changes.push_back(changeOf(vertex, light, other->second));
    }
    const double best = std::ranges::min(changes, {}, &Change::fullness).fullness;
    if (best >= before / (1 + tolerance / 1e4))
      return false;
    const double enough = std::max((before + best) / 2, evenFullness() * slack);
    std::erase_if(changes, [&](const Change &change) { return change.fullness > enough; });
    apply(std::ranges::min(changes, {}, &Change::addedCut));
    return true;
  }

  /// Lets vertices join their neighbours wherever the fullest part leaves room.
  bool shortenCut() {
    const double most = std::max(fullness(extremes().second), evenFullness() * slack);
    bool changed = false;
    for (int vertex = 0; vertex < std::ssize(weights_); ++vertex)
      for (const auto &[part, weight] : linksByPart(vertex))
        if (const Change change = changeOf(vertex, part, nothing);
            change.addedCut < 0 && change.fullness <= most) {
          apply(change);
          changed = true;
        }
    return changed;
  }

private:
  static constexpr int nothing = -1;

  struct Change {
    int vertex;
    int to;
    int returned;
    double fullness; ///< Of the fuller of the two parts, afterwards.
    double addedCut;
  };

  double fullness(int part) const { return loads_[part] / shares_[part]; }
  double evenFullness() const { return sumOf(loads_) / sumOf(shares_); }

  /// The emptiest part and the fullest.
  std::pair<int, int> extremes() const {
    std::pair found{0, 0};
    for (int part = 1; part < std::ssize(shares_); ++part) {
      found.first = fullness(part) < fullness(found.first) ? part : found.first;
      found.second = fullness(part) > fullness(found.second) ? part : found.second;
    }
    return found;
  }

  std::map<int, double> linksByPart(int vertex) const {
    std::map<int, double> links;
    for (const auto &[neighbour, weight] : neighbours_[vertex])
      links[partOf_[neighbour]] += weight;
    return links;
  }

  /// What the cut gains if `vertex` moves, while its link to `partner` stays as it is.
  double cutAddedBy(int vertex, int to, int partner) const {
    double added = 0;
    for (const auto &[neighbour, weight] : neighbours_[vertex])
      if (neighbour != partner)
        added += weight * ((partOf_[neighbour] == partOf_[vertex]) - (partOf_[neighbour] == to));
    return added;
  }

  Change changeOf(int vertex, int to, int returned) const {
    const int from = partOf_[vertex];
    const bool exchanges = returned != nothing;
    const double shift = weights_[vertex] - (exchanges ? weights_[returned] : 0);
    return {vertex, to, returned,
            std::max((loads_[from] - shift) / shares_[from], (loads_[to] + shift) / shares_[to]),
            cutAddedBy(vertex, to, returned) +
                (exchanges ? cutAddedBy(returned, from, vertex) : 0)};
  }

  void move(int vertex, int to) {
    loads_[std::exchange(partOf_[vertex], to)] -= weights_[vertex];
    loads_[to] += weights_[vertex];
  }

  void apply(const Change &change) {
    if (change.returned != nothing)
      move(change.returned, partOf_[change.vertex]);
    move(change.vertex, change.to);
  }

  const std::vector<double> &weights_;
  const std::vector<double> &shares_;
  std::vector<int> &partOf_;
  std::vector<double> loads_;
  std::vector<std::map<int, double>> neighbours_;
};

std::vector<int> refine(const WeightedGraph &graph, const std::vector<double> &shares,
                        std::vector<int> partOf) {
  constexpr size_t rounds = 8;
  Refiner refiner(graph, shares, partOf);
  for (size_t round = 0; round < rounds * shares.size() && refiner.relieveFullest(); ++round) {
  }
  for (size_t round = 0; round < rounds && refiner.shortenCut(); ++round) {
  }
  return partOf;
}

} // namespace

std::vector<int> balance(const WeightedGraph &graph, const std::vector<double> &shares,
                         Partitioner partitioner) {
  if (partitioner == Partitioner::Greedy)
    return dealGreedily(graph.weights, shares);
  if (partitioner == Partitioner::RoundRobin) {
    std::vector<int> partOf(graph.weights.size());
    for (size_t vertex = 0; vertex < partOf.size(); ++vertex)
      partOf[vertex] = static_cast<int>(vertex % shares.size());
    return partOf;
  }
  // METIS is made for many light vertices. With a few heavy ones it can leave the parts uneven, now
  // and then beyond repair.
  std::vector<int> partOf = refine(graph, shares, divide(graph, shares));
  const double imbalance = qualityOf(graph, shares, partOf).imbalance;
  if (imbalance <= slack)
    return partOf;
  const std::vector<int> dealt = refine(graph, shares, dealGreedily(graph.weights, shares));
  return qualityOf(graph, shares, dealt).imbalance * slack < imbalance ? dealt : partOf;
}

Quality qualityOf(const WeightedGraph &graph, const std::vector<double> &shares,
                  const std::vector<int> &partOf) {
  Quality quality{.loads = std::vector<double>(shares.size())};
  for (size_t vertex = 0; vertex < partOf.size(); ++vertex)
    quality.loads[partOf[vertex]] += graph.weights[vertex];
  if (const double even = sumOf(quality.loads) / sumOf(shares); even > 0)
    for (size_t part = 0; part < shares.size(); ++part)
      quality.imbalance = std::max(quality.imbalance, quality.loads[part] / shares[part] / even);
  for (const auto &[from, to, weight] : graph.links)
    quality.cut += partOf[from] == partOf[to] ? 0 : weight;
  return quality;
}

} // namespace costream
