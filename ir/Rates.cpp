#include "ir/Rates.h"

#include "ir/Diagnostics.h"

#include <llvm/ADT/EquivalenceClasses.h>
#include <llvm/Support/MathExtras.h>

#include <algorithm>
#include <numeric>
#include <utility>

namespace costream {
namespace {

constexpr EdgeId noEdge = -1;

/// Thrown when a count that belongs to `node` does not fit 63 bits.
struct Overflow {
  NodeId node;
};

int64_t multiply(int64_t a, int64_t b, NodeId node) {
  int64_t product = 0;
  if (llvm::MulOverflow(a, b, product))
    throw Overflow{node};
  return product;
}

int64_t add(int64_t a, int64_t b, NodeId node) {
  int64_t sum = 0;
  if (llvm::AddOverflow(a, b, sum))
    throw Overflow{node};
  return sum;
}

/// Positive, and in lowest terms.
struct Ratio {
  int64_t numerator = 1;
  int64_t denominator = 1;

  /// Cancels first, so it overflows only if the result does.
  Ratio times(int64_t up, int64_t down, NodeId node) const {
    int64_t common = std::gcd(up, down);
    up /= common;
    down /= common;
    int64_t left = std::gcd(numerator, down);
    int64_t right = std::gcd(up, denominator);
    return {multiply(numerator / left, up / right, node),
            multiply(denominator / right, down / left, node)};
  }

  bool operator==(const Ratio &) const = default;
};

std::string describeFirings(Ratio ratio) {
  if (ratio.denominator != 1)
    return fmt::format("{}/{} times", ratio.numerator, ratio.denominator);
  return ratio.numerator == 1 ? "once" : fmt::format("{} times", ratio.numerator);
}

class Balancer {
public:
  Balancer(const StreamGraph &graph, Diagnostics &diags)
      : graph_(graph), diags_(diags), treeEdges_(graph.nodes.size()), places_(graph.nodes.size()) {}

  std::optional<Rates> run() {
    std::vector<EdgeId> others = chooseForest();
    std::vector<std::vector<NodeId>> trees;
    for (NodeId node = 0; node < std::ssize(graph_.nodes); ++node)
      if (places_[node].depth < 0)
        trees.push_back(growTree(node));

    for (EdgeId id : others) {
      const Edge &edge = graph_.edges[id];
      if (across(id, edge.from, places_[edge.from].firings) != places_[edge.to].firings) {
        reportImbalance(id);
        return std::nullopt;
      }
    }

    Rates rates{.repetitions = std::vector<int64_t>(graph_.nodes.size()), .startup = startup()};
    for (const std::vector<NodeId> &tree : trees)
      scaleToIntegers(tree, rates.repetitions);
    // Later passes count the bytes of the first iteration without checks of their own.
    for (const Edge &edge : graph_.edges) {
      int64_t firings = add(rates.startup[edge.from], rates.repetitions[edge.from], edge.from);
      multiply(multiply(firings, edge.push, edge.from), edge.token.size(), edge.from);
    }
    return rates;
  }

private:
  /// A node's place in a spanning forest.
  struct Place {
    int depth = -1;
    EdgeId toParent = noEdge;
    Ratio firings; ///< For each firing of its tree's root.
  };

  NodeId otherEnd(EdgeId id, NodeId node) const {
    const Edge &edge = graph_.edges[id];
    return edge.from == node ? edge.to : edge.from;
  }

  /// How often the other end of an edge fires, if `node` fires `firings` times.
  Ratio across(EdgeId id, NodeId node, Ratio firings) const {
    const Edge &edge = graph_.edges[id];
    return edge.from == node ? firings.times(edge.push, edge.pop, edge.to)
                             : firings.times(edge.pop, edge.push, edge.from);
  }

  /// Gives the edges left over. Taking edges in their readers' order makes each of those close a
  /// cycle where two paths meet, which is where a person looks for the mistake.
  std::vector<EdgeId> chooseForest() {
    llvm::EquivalenceClasses<NodeId> connected;
    std::vector<EdgeId> others;
    for (const Node &node : graph_.nodes) {
      for (EdgeId id : node.inputs) {
        const Edge &edge = graph_.edges[id];
        if (connected.isEquivalent(edge.from, edge.to)) {
          others.push_back(id);
          continue;
        }
        connected.unionSets(edge.from, edge.to);
        treeEdges_[edge.from].push_back(id);
        treeEdges_[edge.to].push_back(id);
      }
    }
    return others;
  }

  std::vector<NodeId> growTree(NodeId root) {
    std::vector<NodeId> tree{root};
    places_[root].depth = 0;
    for (size_t next = 0; next < tree.size(); ++next) {
      NodeId node = tree[next];
      for (EdgeId id : treeEdges_[node]) {
        if (id == places_[node].toParent)
          continue;
        tree.push_back(otherEnd(id, node));
        places_[tree.back()] = {places_[node].depth + 1, id,
                                across(id, node, places_[node].firings)};
      }
    }
    return tree;
  }

  void scaleToIntegers(const std::vector<NodeId> &tree, std::vector<int64_t> &repetitions) const {
    int64_t scale = 1;
    for (NodeId node : tree) {
      int64_t denominator = places_[node].firings.denominator;
      scale = multiply(scale / std::gcd(scale, denominator), denominator, node);
    }
    for (NodeId node : tree)
      repetitions[node] = places_[node].firings.times(scale, 1, node).numerator;
  }

  std::vector<int64_t> startup() const {
    std::vector<int64_t> firings(graph_.nodes.size());
    for (auto node = static_cast<NodeId>(graph_.nodes.size()); node-- > 0;) {
      for (EdgeId id : graph_.nodes[node].outputs) {
        const Edge &edge = graph_.edges[id];
        int64_t tokens =
            add(multiply(firings[edge.to], edge.pop, node), edge.peek - edge.pop, node);
        firings[node] = std::max<int64_t>(firings[node], llvm::divideCeil(tokens, edge.push));
      }
    }
    return firings;
  }

  /// The edges of the cycle that `closing` makes, from its reader round to its reader again.
  std::vector<EdgeId> cycleOf(EdgeId closing) const {
    NodeId reader = graph_.edges[closing].to;
    NodeId writer = graph_.edges[closing].from;
    std::vector<EdgeId> fromReader;
    std::vector<EdgeId> fromWriter{closing};
    while (reader != writer) {
      bool readerIsDeeper = places_[reader].depth >= places_[writer].depth;
      NodeId &deeper = readerIsDeeper ? reader : writer;
      (readerIsDeeper ? fromReader : fromWriter).push_back(places_[deeper].toParent);
      deeper = otherEnd(places_[deeper].toParent, deeper);
    }
    fromReader.insert(fromReader.end(), fromWriter.rbegin(), fromWriter.rend());
    return fromReader;
  }

  /// Such as "split [push 1] -> [pop 2] Half [push 1] -> [pop 1] join".
  std::string describePath(NodeId node, std::span<const EdgeId> path) const {
    constexpr size_t longPath = 8;
    std::string text = graph_.nodes[node].name;
    bool skipping = false;
    for (size_t i = 0; i < path.size(); ++i) {
      const Edge &edge = graph_.edges[path[i]];
      bool forward = edge.from == node;
      node = otherEnd(path[i], node);
      bool isDull = path.size() > longPath && edge.push == edge.pop && i + 1 < path.size();
      if (isDull) {
        text += std::exchange(skipping, true) ? "" : " -> ...";
        continue;
      }
      if (std::exchange(skipping, false))
        text += " -> " + graph_.nodes[otherEnd(path[i], node)].name;
      text += forward ? fmt::format(" [push {}] -> [pop {}] ", edge.push, edge.pop)
                      : fmt::format(" [pop {}] <- [push {}] ", edge.pop, edge.push);
      text += graph_.nodes[node].name;
    }
    return text;
  }

  Ratio firingsAlong(NodeId node, std::span<const EdgeId> path) const {
    Ratio firings;
    for (EdgeId id : path) {
      firings = across(id, node, firings);
      node = otherEnd(id, node);
    }
    return firings;
  }

  void reportImbalance(EdgeId closing) {
    // The two paths part at the cycle's earliest node.
    NodeId end = graph_.edges[closing].to;
    std::vector<EdgeId> cycle = cycleOf(closing);
    NodeId start = end;
    auto fork = cycle.begin();
    NodeId node = end;
    for (auto id = cycle.begin(); id != cycle.end(); ++id) {
      node = otherEnd(*id, node);
      if (node < start)
        std::tie(start, fork) = std::pair(node, id + 1);
    }
    std::vector<EdgeId> first(std::make_reverse_iterator(fork), cycle.rend());
    std::vector<EdgeId> second(fork, cycle.end());

    const Node &meeting = graph_.nodes[end];
    const std::string &origin = graph_.nodes[start].name;
    const Edge &a = graph_.edges[first.back()];
    const Edge &b = graph_.edges[second.back()];
    Ratio byFirst = firingsAlong(start, first);
    Ratio bySecond = firingsAlong(start, second);
    Ratio arriving =
        byFirst.times(bySecond.denominator, bySecond.numerator, end).times(a.pop, b.pop, end);

    auto report = diags_.error(
        meeting.location, "the rates do not balance where two paths meet at '{}'", meeting.name);
    report
        .note(a.location, "for each firing of '{}', this path lets '{}' fire {}: {}", origin,
              meeting.name, describeFirings(byFirst), describePath(start, first))
        .note(b.location, "but this path lets it fire {}: {}", describeFirings(bySecond),
              describePath(start, second))
        .note(meeting.location,
              "tokens arrive in the ratio {}:{}, but '{}' takes {} and {}; change its {} to that "
              "ratio, or change a rate on one of the paths",
              arriving.numerator, arriving.denominator, meeting.name, a.pop, b.pop,
              meeting.kind == Node::Kind::Join ? "weights" : "windows");
    if (meeting.path.find('/') != std::string::npos)
      report.note({}, "in {}", meeting.path);
  }

  const StreamGraph &graph_;
  Diagnostics &diags_;
  std::vector<std::vector<EdgeId>> treeEdges_;
  std::vector<Place> places_;
};

} // namespace

std::optional<Rates> balanceRates(const StreamGraph &graph, Diagnostics &diags) {
  try {
    return Balancer(graph, diags).run();
  } catch (const Overflow &overflow) {
    const Node &node = graph.nodes[overflow.node];
    diags.error(node.location,
                "the rates around '{}' overflow: one steady iteration would move more than 2^63 "
                "bytes; use smaller rates, or rates with more common factors",
                node.name);
    return std::nullopt;
  }
}

} // namespace costream
