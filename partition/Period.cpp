#include "partition/Period.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

#include <map>
#include <numeric>

namespace costream {
namespace {

/// One period of an edge's scalars.
struct Stream {
  std::vector<Leaf> leaves; ///< Of one token.
  int64_t tokenBytes = 0;
  std::vector<Use> scalars;

  int64_t width() const { return std::ssize(leaves); }
  Use at(int64_t index) const {
    return scalars[index % std::ssize(scalars)].later(index / std::ssize(scalars));
  }
  int64_t offsetOf(int64_t index) const {
    return index / width() * tokenBytes + leaves[index % width()].offset;
  }
  int64_t indexOf(int64_t offset) const {
    auto leaf =
        llvm::partition_point(leaves, [&](Leaf l) { return l.offset < offset % tokenBytes; });
    return offset / tokenBytes * width() + (leaf - leaves.begin());
  }
};

class Expander {
public:
  Expander(const StreamGraph &graph, const Rates &rates, const Region &region,
           const Firings &firings, bool dropZeroProducts)
      : graph_(graph), rates_(rates), region_(region), firings_(firings),
        dropZeroProducts_(dropZeroProducts), periods_(periodsPerIteration(rates, region)) {}

  Period run() {
    period_.inputs = region_.inputs.size();
    for (EdgeId edge : region_.inputs)
      loadInput(edge);
    for (NodeId node : region_.nodes)
      expand(node);
    for (EdgeId edge : region_.outputs)
      storeOutput(edge);
    keepLiveTerms();
    numberLevels();
    return std::move(period_);
  }

private:
  int64_t repetitions(NodeId node) const { return rates_.repetitions[node] / periods_; }

  Stream &stream(EdgeId id) {
    auto [entry, isNew] = streams_.try_emplace(id);
    if (isNew)
      entry->second = {leavesOf(graph_.edges[id].token), graph_.edges[id].token.size()};
    return entry->second;
  }

  int32_t addPort(int64_t bytes) {
    period_.portBytes.push_back(bytes);
    return static_cast<int32_t>(period_.portBytes.size()) - 1;
  }

  void loadInput(EdgeId id) {
    Stream &input = stream(id);
    int64_t tokens = repetitions(graph_.edges[id].to) * graph_.edges[id].pop;
    int32_t port = addPort(tokens * input.tokenBytes);
    for (int64_t index = 0; index < tokens * input.width(); ++index) {
      Scalar type = input.leaves[index % input.width()].type;
      input.scalars.push_back(builder_.flow.add(Term::load(type, port, input.offsetOf(index))));
    }
  }

  void storeOutput(EdgeId id) {
    const Stream &output = stream(id);
    int32_t port = addPort(output.offsetOf(std::ssize(output.scalars)));
    for (int64_t index = 0; index < std::ssize(output.scalars); ++index)
      builder_.flow.stores.push_back({output.scalars[index], port, output.offsetOf(index)});
  }

  void expand(NodeId id) {
    const Node &node = graph_.nodes[id];
    int32_t &depth = depths_[id];
    for (EdgeId edge : node.inputs)
      if (auto producer = depths_.find(graph_.edges[edge].from); producer != depths_.end())
        depth = std::max(depth, producer->second);
    if (node.isRouter())
      return route(node, repetitions(id));
    ++depth;
    builder_.origin = id;
    Use tables = placeTables(firings_[id]->tables);
    for (int64_t firing = 0; firing < repetitions(id); ++firing)
      fire(node, firings_[id]->flow, firing, tables);
  }

  void route(const Node &node, int64_t firings) {
    if (node.kind == Node::Kind::Duplicate) {
      for (EdgeId output : node.outputs)
        stream(output).scalars = stream(node.inputs[0]).scalars;
      return;
    }
    std::vector<int64_t> taken(node.inputs.size());
    auto move = [&](size_t input, EdgeId output, int64_t tokens) {
      const Stream &from = stream(node.inputs[input]);
      Stream &to = stream(output);
      for (int64_t count = 0; count < tokens * from.width(); ++count)
        to.scalars.push_back(from.scalars[taken[input]++]);
    };
    for (int64_t firing = 0; firing < firings; ++firing) {
      if (node.kind == Node::Kind::Split)
        for (EdgeId output : node.outputs)
          move(0, output, graph_.edges[output].push);
      else
        for (size_t input = 0; input < node.inputs.size(); ++input)
          move(input, node.outputs[0], graph_.edges[node.inputs[input]].pop);
    }
  }

  Use placeTables(const Bytes &tables) {
    auto [start, isNew] = tableStarts_.try_emplace(tables, period_.tables.size());
    if (isNew)
      llvm::append_range(period_.tables, tables);
    return builder_.constant(Value::ofInteger(Scalar::I32, start->second));
  }

  void fire(const Node &node, const Dataflow &trace, int64_t firing, Use tables) {
    std::vector<Use> values;
    values.reserve(trace.terms.size());
    for (Term term : trace.terms) {
      for (Use &operand : term.operands())
        operand = values[operand.term];
      values.push_back(instantiate(term, node, firing, tables));
    }
    positions_.resize(builder_.flow.terms.size());
    for (const Store &store : trace.stores) {
      Use value = values[store.value.term];
      stream(node.outputs[store.target]).scalars.push_back(value);
      if (positions_[value.term] == 0)
        positions_[value.term] = ++lastPosition_;
    }
  }

  Use instantiate(const Term &term, const Node &node, int64_t firing, Use tables) {
    switch (term.kind) {
    case Term::Kind::Constant: return builder_.constant(term.value());
    case Term::Kind::Load: {
      EdgeId edge = node.inputs[term.source];
      const Stream &input = stream(edge);
      int64_t window = firing * graph_.edges[edge].pop * input.width();
      Use token = input.at(window + input.indexOf(term.offset()));
      return builder_.constantOf(token) ? Use{token.term} : token;
    }
    case Term::Kind::Lookup:
      return builder_.lookup(term.type,
                             builder_.apply(Op::Add, Scalar::I32, {term.uses[0], tables}));
    default:
      if (dropZeroProducts_ && term.op == Op::Fma && isZeroProduct(term))
        return term.uses[2];
      return builder_.apply(term.op, term.type, {term.uses.data(), term.arity});
    }
  }

  bool isZeroProduct(const Term &fma) const {
    std::optional<Value> a = builder_.constantOf(fma.uses[0]);
    std::optional<Value> b = builder_.constantOf(fma.uses[1]);
    return a && b && a->asReal() * b->asReal() == 0;
  }

  void keepLiveTerms() {
    std::vector<bool> live = findLiveTerms(builder_.flow);
    positions_.resize(live.size());
    for (size_t id = 0; id < live.size(); ++id)
      if (live[id])
        period_.position.push_back(positions_[id]);
    period_.flow = removeDeadTerms(builder_.flow);
  }

  /// Operators that only move tokens leave gaps among the depths, which levels close up.
  void numberLevels() {
    std::map<int32_t, int32_t> levelOfDepth{{0, 0}};
    for (const Term &term : period_.flow.terms) {
      period_.level.push_back(term.isLeaf() ? 0 : depths_[term.origin]);
      levelOfDepth.try_emplace(period_.level.back());
    }
    for (auto &[depth, level] : levelOfDepth)
      level = depth == 0 ? 0 : ++period_.levels;
    for (int32_t &level : period_.level)
      level = levelOfDepth[level];
  }

  const StreamGraph &graph_;
  const Rates &rates_;
  const Region &region_;
  const Firings &firings_;
  bool dropZeroProducts_;
  int64_t periods_;

  Period period_;
  DataflowBuilder builder_;
  std::map<EdgeId, Stream> streams_;
  std::map<NodeId, int32_t> depths_;
  std::map<Bytes, int64_t> tableStarts_;
  std::vector<int32_t> positions_;
  int32_t lastPosition_ = 0;
};

} // namespace

int64_t periodsPerIteration(const Rates &rates, const Region &region) {
  int64_t periods = 0;
  for (NodeId node : region.nodes)
    periods = std::gcd(periods, rates.repetitions[node]);
  return periods;
}

Period expandPeriod(const StreamGraph &graph, const Rates &rates, const Region &region,
                    const Firings &firings, bool dropZeroProducts) {
  return Expander(graph, rates, region, firings, dropZeroProducts).run();
}

} // namespace costream
