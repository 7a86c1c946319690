// Divides a weighted graph into parts of given weights.
#pragma once

#include "ir/Settings.h"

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

/// A part for each vertex. Each part aims at weight in proportion to its entry of `shares`, and may
/// stay empty. With METIS the fullest part is kept light first, and the links between parts second.
/// The same graph always gives the same answer.
std::vector<int> balance(const WeightedGraph &graph, const std::vector<double> &shares,
                         Partitioner partitioner = Partitioner::Metis);

/// How good an answer of `balance` is.
struct Quality {
  std::vector<double> loads; ///< For each part.
  double imbalance = 1;      ///< The fullest part's load, over what it aims at.
  double cut = 0;            ///< The weight of the links between parts.
};

Quality qualityOf(const WeightedGraph &graph, const std::vector<double> &shares,
                  const std::vector<int> &partOf);

} // namespace costream
