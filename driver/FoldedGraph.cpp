#include "driver/FoldedGraph.h"

#include <llvm/ADT/STLExtras.h>

#include <map>
#include <set>

namespace costream::driver {
namespace {

constexpr size_t readableBoxes = 60;
constexpr size_t longestRound = 256;
constexpr size_t fewestBoxesSaved = 3;

/// Gives equal lists equal numbers, counting from 0.
class Numbering {
public:
  int64_t operator()(std::vector<int64_t> list) {
    return numbers_.try_emplace(std::move(list), numbers_.size()).first->second;
  }

private:
  std::map<std::vector<int64_t>, int64_t> numbers_;
};

class Folder {
public:
  Folder(const StreamGraph &graph, bool isExact)
      : graph_(graph), isExact_(isExact), boxOf_(graph.nodes.size()) {
    for (const Node &node : graph.nodes)
      looks_.push_back(lookOf(node));
  }

  FoldedGraph run() {
    foldBranches();
    foldRounds();
    std::map<std::pair<size_t, size_t>, std::vector<EdgeId>> arrows;
    for (EdgeId id = 0; id < std::ssize(graph_.edges); ++id) {
      const Edge &edge = graph_.edges[id];
      // The others lead from one round to the next.
      if (boxOf_[edge.from] < boxOf_[edge.to])
        arrows[{boxOf_[edge.from], boxOf_[edge.to]}].push_back(id);
    }
    for (auto &[ends, edges] : arrows)
      result_.arrows.push_back({ends.first, ends.second, std::move(edges)});
    return std::move(result_);
  }

private:
  int64_t lookOf(const Node &node) {
    std::vector<int64_t> look{static_cast<int64_t>(node.kind), node.location.id};
    llvm::append_range(look, node.name);
    if (isExact_) {
      for (EdgeId id : node.inputs)
        look.insert(look.end(), {-graph_.edges[id].pop, -graph_.edges[id].peek});
      for (EdgeId id : node.outputs)
        look.push_back(graph_.edges[id].push);
    }
    return number_(std::move(look));
  }

  /// A number for a node's look together with the set of `views` at the far ends of `edges`.
  int64_t viewFrom(size_t node, const std::vector<EdgeId> &edges, NodeId Edge::*farEnd,
                   const std::vector<int64_t> &views) {
    std::set<int64_t> neighbours;
    for (EdgeId id : edges)
      neighbours.insert(views[graph_.edges[id].*farEnd]);
    std::vector<int64_t> view{looks_[node]};
    llvm::append_range(view, neighbours);
    return number_(std::move(view));
  }

  /// Nodes share a box if the graph looks the same from them, both upstream and downstream.
  void foldBranches() {
    size_t count = graph_.nodes.size();
    std::vector<int64_t> upstream(count);
    std::vector<int64_t> downstream(count);
    for (size_t node = 0; node < count; ++node)
      upstream[node] = viewFrom(node, graph_.nodes[node].inputs, &Edge::from, upstream);
    for (size_t node = count; node-- > 0;)
      downstream[node] = viewFrom(node, graph_.nodes[node].outputs, &Edge::to, downstream);

    Numbering boxNumber;
    std::vector<FoldedGraph::Box> boxes;
    for (size_t node = 0; node < count; ++node) {
      size_t box = boxNumber({upstream[node], downstream[node]});
      boxes.resize(std::max(boxes.size(), box + 1));
      boxes[box].nodes.push_back(static_cast<NodeId>(node));
      boxes[box].widths = {static_cast<int32_t>(boxes[box].nodes.size())};
    }
    setBoxes(std::move(boxes));
    sortBoxes();
  }

  void setBoxes(std::vector<FoldedGraph::Box> boxes) {
    result_.boxes = std::move(boxes);
    for (size_t box = 0; box < result_.boxes.size(); ++box)
      for (NodeId node : result_.boxes[box].nodes)
        boxOf_[node] = box;
  }

  /// Keeps the order of the boxes' first nodes, except where a box is fed by a later one.
  void sortBoxes() {
    std::vector<FoldedGraph::Box> sorted;
    std::vector<bool> placed(result_.boxes.size());
    for (size_t box = 0; box < placed.size(); ++box)
      place(box, placed, sorted);
    setBoxes(std::move(sorted));
  }

  void place(size_t box, std::vector<bool> &placed, std::vector<FoldedGraph::Box> &sorted) const {
    if (placed[box])
      return;
    placed[box] = true;
    std::set<size_t> feeders;
    for (NodeId node : result_.boxes[box].nodes)
      for (EdgeId id : graph_.nodes[node].inputs)
        feeders.insert(boxOf_[graph_.edges[id].from]);
    for (size_t feeder : feeders)
      place(feeder, placed, sorted);
    sorted.push_back(result_.boxes[box]);
  }

  /// Fills `shapes_` and `isCut_`.
  void describeBoxes() {
    size_t count = result_.boxes.size();
    std::vector<int> crossings(count + 2);
    for (size_t box = 0; box < count; ++box) {
      const std::vector<NodeId> &nodes = result_.boxes[box].nodes;
      std::set<int64_t> distances;
      for (NodeId node : nodes)
        for (EdgeId id : graph_.nodes[node].inputs)
          distances.insert(box - boxOf_[graph_.edges[id].from]);
      std::vector<int64_t> shape{looks_[nodes.front()], isExact_ ? std::ssize(nodes) : 0};
      llvm::append_range(shape, distances);
      shapes_.push_back(number_(std::move(shape)));
      for (int64_t distance : distances) {
        ++crossings[box - distance + 1];
        --crossings[box + 1];
      }
    }
    int open = 0;
    for (size_t box = 0; box <= count; ++box)
      isCut_.push_back((open += crossings[box]) <= 1);
  }

  /// The repetition from `begin` that saves the most boxes; or that box alone, as one round.
  FoldedGraph::Repetition bestRepetition(size_t begin) const {
    FoldedGraph::Repetition best{begin, begin + 1, 1};
    size_t mostSaved = fewestBoxesSaved - 1;
    for (size_t length = 1; isCut_[begin] && length <= longestRound; ++length) {
      auto round = shapes_.begin() + begin;
      size_t rounds = 0;
      for (size_t end = begin + length; end <= shapes_.size() && isCut_[end] &&
                                        std::equal(round, round + length, round + rounds * length);
           end += length)
        ++rounds;
      if (rounds > 1 && (rounds - 1) * length > mostSaved) {
        mostSaved = (rounds - 1) * length;
        best = {begin, begin + length, rounds};
      }
    }
    return best;
  }

  void foldRounds() {
    describeBoxes();
    std::vector<FoldedGraph::Box> boxes;
    for (size_t next = 0; next < result_.boxes.size();) {
      auto [begin, end, rounds] = bestRepetition(next);
      size_t first = boxes.size();
      size_t length = end - begin;
      boxes.insert(boxes.end(), result_.boxes.begin() + begin, result_.boxes.begin() + end);
      for (next = end; next < begin + rounds * length; ++next) {
        FoldedGraph::Box &box = boxes[first + (next - begin) % length];
        llvm::append_range(box.nodes, result_.boxes[next].nodes);
        llvm::append_range(box.widths, result_.boxes[next].widths);
      }
      if (rounds > 1)
        result_.repetitions.push_back({first, first + length, rounds});
    }
    setBoxes(std::move(boxes));
  }

  const StreamGraph &graph_;
  bool isExact_;
  Numbering number_;
  std::vector<int64_t> looks_; ///< Indexed by `NodeId`.
  std::vector<size_t> boxOf_;
  /// For each box: a number for its look, its width and where its inputs come from.
  std::vector<int64_t> shapes_;
  /// For each box, and the end: whether at most one arrow passes just before it.
  std::vector<bool> isCut_;
  FoldedGraph result_;
};

} // namespace

FoldedGraph foldGraph(const StreamGraph &graph) {
  FoldedGraph exact = Folder(graph, true).run();
  return exact.boxes.size() <= readableBoxes ? exact : Folder(graph, false).run();
}

} // namespace costream::driver
