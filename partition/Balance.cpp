#include "partition/Balance.h"

#include <llvm/Support/ErrorHandling.h>
#include <metis.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>

namespace costream {
namespace {

/// METIS adds weights up in 32 bits, so each kind is scaled to this total.
constexpr double scaledTotal = 1 << 24;
/// How far above an even share a part may be, in thousandths.
constexpr int tolerance = 30;

idx_t scale(double weight, double total) {
  return 1 + (total > 0 ? static_cast<idx_t>(weight / total * scaledTotal) : 0);
}

double sumOf(const std::vector<double> &weights) {
  return std::accumulate(weights.begin(), weights.end(), 0.0);
}

/// The side, 0 or 1, of each vertex. Side 0 aims at `share` of the weight.
std::vector<idx_t> bisect(const WeightedGraph &graph, double share) {
  // METIS needs each link once in each direction, and none from a vertex to itself.
  std::vector<std::map<int, double>> neighbours(graph.weights.size());
  double linkTotal = 0;
  for (const WeightedGraph::Link &link : graph.links) {
    if (link.from == link.to)
      continue;
    neighbours[link.from][link.to] += link.weight;
    neighbours[link.to][link.from] += link.weight;
    linkTotal += link.weight;
  }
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
    llvm::report_fatal_error("METIS could not partition the host's tasks");
  return sides;
}

/// The recursion is ours because METIS's own prints to standard output when a side is empty, which
/// one heavy vertex is enough to cause.
std::vector<int> divide(const WeightedGraph &graph, int parts) {
  std::vector<int> partOf(graph.weights.size());
  if (parts == 1)
    return partOf;
  if (std::ssize(partOf) <= parts) {
    std::iota(partOf.begin(), partOf.end(), 0);
    return partOf;
  }
  const int first = parts / 2;
  const std::vector<idx_t> sides = bisect(graph, static_cast<double>(first) / parts);
  std::array<WeightedGraph, 2> halves;
  std::vector<int> indexInHalf;
  for (size_t vertex = 0; vertex < sides.size(); ++vertex) {
    indexInHalf.push_back(static_cast<int>(halves[sides[vertex]].weights.size()));
    halves[sides[vertex]].weights.push_back(graph.weights[vertex]);
  }
  for (const auto &[from, to, weight] : graph.links)
    if (sides[from] == sides[to])
      halves[sides[from]].links.push_back({indexInHalf[from], indexInHalf[to], weight});
  const std::array inner{divide(halves[0], first), divide(halves[1], parts - first)};
  for (size_t vertex = 0; vertex < sides.size(); ++vertex)
    partOf[vertex] =
        static_cast<int>(sides[vertex]) * first + inner[sides[vertex]][indexInHalf[vertex]];
  return partOf;
}

/// Lightens the heaviest part by moving one of its vertices to the lightest part, or by exchanging
/// one for a lighter one from there. Tells whether it did.
bool relieveHeaviest(const std::vector<double> &weights, std::vector<int> &partOf, int parts) {
  std::vector<double> loads(parts);
  for (size_t vertex = 0; vertex < weights.size(); ++vertex)
    loads[partOf[vertex]] += weights[vertex];
  const auto heavy = static_cast<int>(std::max_element(loads.begin(), loads.end()) - loads.begin());
  const auto light = static_cast<int>(std::min_element(loads.begin(), loads.end()) - loads.begin());
  if (loads[heavy] <= sumOf(loads) / parts * (1 + tolerance / 1000.0))
    return false;

  constexpr int nothing = -1;
  std::map<double, int> returns{{0, nothing}};
  for (int vertex = 0; vertex < std::ssize(weights); ++vertex)
    if (partOf[vertex] == light)
      returns.emplace(weights[vertex], vertex);
  // The best exchange shifts half of the gap.
  const double half = (loads[heavy] - loads[light]) / 2;
  double bestMiss = half * (1 - tolerance / 1000.0);
  std::pair best{nothing, nothing};
  for (int vertex = 0; vertex < std::ssize(weights); ++vertex) {
    if (partOf[vertex] != heavy)
      continue;
    auto other = returns.lower_bound(weights[vertex] - half);
    if (other != returns.begin())
      --other;
    for (int tried = 0; tried < 2 && other != returns.end(); ++tried, ++other) {
      if (const double miss = std::abs(weights[vertex] - other->first - half); miss < bestMiss) {
        bestMiss = miss;
        best = {vertex, other->second};
      }
    }
  }
  if (best.first == nothing)
    return false;
  partOf[best.first] = light;
  if (best.second != nothing)
    partOf[best.second] = heavy;
  return true;
}

} // namespace

std::vector<int> balance(const WeightedGraph &graph, int parts) {
  std::vector<int> partOf = divide(graph, parts);
  // METIS is made for many light vertices. With a few heavy ones it can leave the parts uneven.
  for (int round = 0; round < 4 * parts && relieveHeaviest(graph.weights, partOf, parts); ++round) {
  }
  return partOf;
}

} // namespace costream
