// The loop that every pass over operators shares.
#pragma once

#include "ir/StreamGraph.h"

#include <unordered_map>

namespace costream {

/// Replaces each distinct operator with `change(op)`, so instances that shared one still do.
template <typename Change>
StreamGraph mapOperators(StreamGraph graph, Change change) {
  std::unordered_map<std::shared_ptr<const Operator>, std::shared_ptr<const Operator>> changed;
  for (Node &node : graph.nodes) {
    if (!node.op)
      continue;
    std::shared_ptr<const Operator> &result = changed[node.op];
    if (!result)
      result = std::make_shared<const Operator>(change(*node.op));
    node.op = result;
  }
  return graph;
}

} // namespace costream
