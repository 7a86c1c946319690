// Divides a weighted graph into parts of equal weight, with METIS.
#pragma once

#include <vector>

namespace costream {

struct WeightedGraph {
  struct Link {
    int from = 0;
    int to = 0;
    double weight = 0;
  };

  std::vector<double> weights; ///< One for each vertex.
  std::vector<Link> links;     ///< Undirected. They may repeat.
};

/// A part for each vertex. It keeps the heaviest part light first, and the links between parts
/// light second. Parts may stay empty. The same graph always gives the same answer.
std::vector<int> balance(const WeightedGraph &graph, int parts);

} // namespace costream
