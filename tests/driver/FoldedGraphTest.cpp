#include "driver/FoldedGraph.h"

#include <gtest/gtest.h>

namespace costream::driver {
namespace {

class Builder {
public:
  NodeId add(std::string name, const std::vector<NodeId> &feeders, int64_t pop = 1) {
    auto id = static_cast<NodeId>(graph_.nodes.size());
    graph_.nodes.push_back({.name = std::move(name)});
    for (NodeId from : feeders) {
      graph_.nodes[from].outputs.push_back(graph_.edges.size());
      graph_.nodes[id].inputs.push_back(graph_.edges.size());
      graph_.edges.push_back({.from = from, .to = id, .pop = pop, .peek = pop});
    }
    return id;
  }

  /// A branch for each of `names`.
  NodeId splitJoin(NodeId from, std::string_view names) {
    NodeId split = add("split", {from});
    std::vector<NodeId> branches;
    for (char name : names)
      branches.push_back(add({name}, {split}));
    return add("join", branches);
  }

  /// Such as "in 3(split a*2 join) out".
  std::string folded() const {
    FoldedGraph folded = foldGraph(graph_);
    std::vector<std::string> words;
    for (const FoldedGraph::Box &box : folded.boxes)
      words.push_back(graph_.nodes[box.nodes.front()].name +
                      (box.widths[0] > 1 ? "*" + std::to_string(box.widths[0]) : ""));
    for (auto [begin, end, rounds] : folded.repetitions) {
      words[begin] = std::to_string(rounds) + "(" + words[begin];
      words[end - 1] += ")";
    }
    std::string text;
    for (const std::string &word : words)
      text += (text.empty() ? "" : " ") + word;
    return text;
  }

private:
  StreamGraph graph_;
};

TEST(FoldedGraph, OnlyIdenticalBranchesShareABox) {
  Builder builder;
  builder.splitJoin(builder.add("in", {}), "abaabc");
  EXPECT_EQ(builder.folded(), "in split a*3 b*2 c join");
}

TEST(FoldedGraph, RoundsAreDrawnOnce) {
  Builder builder;
  NodeId last = builder.add("in", {});
  for (int round = 0; round < 16; ++round)
    last = builder.add("mix", {builder.splitJoin(last, "aab")});
  builder.add("out", {last});
  EXPECT_EQ(builder.folded(), "in 16(split a*2 b join mix) out");
}

TEST(FoldedGraph, RatesMayDifferOnlyInALargeGraph) {
  auto chain = [](int length) {
    Builder builder;
    NodeId last = builder.add("in", {});
    for (int pop = 1; pop <= length; ++pop)
      last = builder.add("a", {last}, pop);
    return builder.folded();
  };
  EXPECT_EQ(chain(5), "in a a a a a");
  EXPECT_EQ(chain(100), "in 100(a)");
}

} // namespace
} // namespace costream::driver
