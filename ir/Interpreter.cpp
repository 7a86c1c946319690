#include "ir/Interpreter.h"

#include "ir/Walk.h"
#include "runtime/Random.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

#include <cmath>
#include <limits>
#include <utility>

namespace costream {
namespace {

/// An iteration that moves more bytes than this runs in slices.
constexpr double bytesPerSlice = 1 << 24;

/// The tokens that wait on one edge.
class Queue {
public:
  explicit Queue(const Edge &edge) : tokenSize_(edge.token.size()) {}

  int64_t tokenSize() const { return tokenSize_; }
  int64_t size() const { return size_; }
  const std::byte *front() const { return bytes_.data() + head_ * tokenSize_; }

  /// Room for `count` tokens, which the next `pushed` adds.
  std::byte *reserve(int64_t count) {
    if ((head_ + size_ + count) * tokenSize_ >= std::ssize(bytes_)) {
      if (head_ > 0)
        std::copy_n(front(), size_ * tokenSize_, bytes_.data());
      head_ = 0;
      bytes_.resize(std::max<size_t>(bytes_.size(), (2 * size_ + count) * tokenSize_ + 1));
    }
    return bytes_.data() + (head_ + size_) * tokenSize_;
  }
  void pushed(int64_t count) { size_ += count; }

  void append(const Queue &from, int64_t count) {
    std::copy_n(from.front(), count * tokenSize_, reserve(count));
    pushed(count);
  }

  void pop(int64_t count) {
    head_ += count;
    size_ -= count;
  }

private:
  int64_t tokenSize_;
  Bytes bytes_;
  int64_t head_ = 0;
  int64_t size_ = 0;
};

int64_t firingsAllowedBy(const Edge &edge, int64_t tokens) {
  return tokens < edge.peek ? 0 : (tokens - edge.peek) / edge.pop + 1;
}

bool mayPrint(const Node &node) {
  bool found = false;
  if (node.op)
    forEachStmt(node.op->work, [&](const Stmt &stmt) {
      found |= std::holds_alternative<Print>(stmt.node) || std::holds_alternative<Call>(stmt.node);
    });
  return found;
}

class Interpreter {
public:
  Interpreter(const StreamGraph &graph, const Environment &environment)
      : graph_(graph), environment_(environment),
        evaluator_({.print = [this](std::string_view text) { print(text); },
                    .random = [this] { return actors_[running_].random.next(); }}),
        queues_(graph.edges.begin(), graph.edges.end()), actors_(graph.nodes.size()) {
    for (const VariableRef &global : graph.globals)
      if (auto set = environment.externs.find(global.get()); set != environment.externs.end())
        llvm::copy(set->second, evaluator_.bytesOf(global).begin());
    classifyNodes();
  }

  void run(const Rates &rates) {
    for (running_ = 0; running_ < nodeCount(); ++running_) {
      if (const auto &op = graph_.nodes[running_].op) {
        actors_[running_].random = runtime::RandomStream(environment_.seed, running_);
        actors_[running_].instance = evaluator_.instantiate(*op);
        check(evaluator_.init(actors_[running_].instance));
      }
    }
    runPhase(rates.startup, slicesFor(rates.startup));
    int64_t slices = slicesFor(rates.repetitions);
    int64_t iterations =
        environment_.iterations.value_or(inputs_.empty() ? 1 : std::numeric_limits<int64_t>::max());
    while (iterations-- > 0 && runPhase(rates.repetitions, slices)) {
    }
  }

  void releasePrints() {
    for (Actor &actor : actors_)
      if (!actor.heldPrints.empty())
        environment_.print(std::exchange(actor.heldPrints, {}));
  }

private:
  struct Actor {
    Evaluator::Instance instance{};
    runtime::RandomStream random;
    bool followsInput = false; ///< It is an input, or has one upstream.
    bool feedsFollower = false;
    bool finished = false; ///< It can never fire again.
    bool isHeard = true;   ///< More than a router would see its further tokens.
    int64_t due = 0;       ///< The firings that it may still do in this phase.
    int64_t planned = 0;   ///< For `planSources`.
    std::string heldPrints;
  };

  NodeId nodeCount() const { return static_cast<NodeId>(graph_.nodes.size()); }

  void classifyNodes() {
    for (NodeId id = 0; id < nodeCount(); ++id) {
      const Node &node = graph_.nodes[id];
      if (node.kind == Node::Kind::Input)
        inputs_.push_back(id);
      actors_[id].followsInput =
          node.kind == Node::Kind::Input || llvm::any_of(node.inputs, [&](EdgeId e) {
            return actors_[graph_.edges[e].from].followsInput;
          });
    }
    for (NodeId id = nodeCount(); id-- > 0;) {
      actors_[id].feedsFollower = llvm::any_of(graph_.nodes[id].outputs, [&](EdgeId e) {
        const Actor &reader = actors_[graph_.edges[e].to];
        return reader.followsInput || reader.feedsFollower;
      });
      if (mayPrint(graph_.nodes[id]))
        firstPrinter_ = id;
    }
  }

  int64_t slicesFor(const std::vector<int64_t> &firings) const {
    double bytes = 0;
    bool sharesMemory = !graph_.globals.empty();
    for (const Edge &edge : graph_.edges) {
      bytes += double(firings[edge.from]) * double(edge.push) * double(edge.token.size());
      sharesMemory |= edge.token.containsPointer();
    }
    return sharesMemory ? 1 : std::max<int64_t>(1, std::llround(bytes / bytesPerSlice));
  }

  /// The start-up or one iteration. Gives whether anything fired.
  bool runPhase(const std::vector<int64_t> &firings, int64_t slices) {
    for (NodeId id = 0; id < nodeCount(); ++id)
      actors_[id].due = firings[id];
    anyFired_ = false;
    holdsPrints_ = slices > 1;
    for (; slices > 1 && (inputs_.empty() || endedInputs_ < inputs_.size()); --slices)
      runSlice(slices);
    runSlice(1);
    if (holdsPrints_)
      releasePrints();
    return anyFired_;
  }

  /// Inputs and sources do their share of what is due; the others do all they can.
  void runSlice(int64_t slicesLeft) {
    auto share = [&](NodeId id) -> int64_t {
      return llvm::divideCeil(actors_[id].due, slicesLeft);
    };
    for (NodeId id : inputs_)
      read(id, share(id));
    bool inputIsShort = endedInputs_ > 0;
    if (inputIsShort || slicesLeft > 1)
      planSources();

    for (running_ = 0; running_ < nodeCount(); ++running_) {
      const Node &node = graph_.nodes[running_];
      Actor &actor = actors_[running_];
      int64_t count = actor.due;
      if (node.inputs.empty()) {
        bool onDemand = inputIsShort || (slicesLeft > 1 && actor.feedsFollower);
        count = actor.followsInput ? 0 : onDemand ? actor.planned : share(running_);
      }
      for (EdgeId e : node.inputs)
        count = std::min(count, firingsAllowedBy(graph_.edges[e], queues_[e].size()));
      fire(node, count);
      actor.due -= count;
      anyFired_ |= count > 0;
      if (inputIsShort)
        retireIfStarved(node, actor);
    }
    if (inputIsShort)
      dropUnheardInputs();
  }

  void read(NodeId id, int64_t count) {
    Actor &actor = actors_[id];
    const Node &node = graph_.nodes[id];
    Queue &queue = queues_[node.outputs.front()];
    // In pieces, so that a short input never costs the memory of a long iteration.
    int64_t piece = std::max<int64_t>(1, (1 << 20) / std::max<int64_t>(1, queue.tokenSize()));
    while (count > 0 && !actor.finished) {
      int64_t wanted = std::min(count, piece);
      int64_t got = environment_.read(id, queue.reserve(wanted), wanted);
      queue.pushed(got);
      count -= got;
      actor.due -= got;
      anyFired_ |= got > 0;
      actor.finished = got < wanted;
      endedInputs_ += actor.finished;
    }
  }

  /// Finds how often the followers of the inputs could fire if sources had no limit, and then,
  /// going upstream, how often the other nodes must fire for that.
  void planSources() {
    for (NodeId id = 0; id < nodeCount(); ++id) {
      Actor &actor = actors_[id];
      const Node &node = graph_.nodes[id];
      actor.planned = actor.followsInput && !node.inputs.empty() && !actor.finished ? actor.due : 0;
      for (EdgeId e : node.inputs) {
        const Edge &edge = graph_.edges[e];
        if (!actors_[edge.from].followsInput)
          continue;
        int64_t tokens = queues_[e].size() + actors_[edge.from].planned * edge.push;
        actor.planned = std::min(actor.planned, firingsAllowedBy(edge, tokens));
      }
    }
    for (NodeId id = nodeCount(); id-- > 0;) {
      Actor &actor = actors_[id];
      if (actor.followsInput)
        continue;
      for (EdgeId e : graph_.nodes[id].outputs) {
        const Edge &edge = graph_.edges[e];
        int64_t firings = actors_[edge.to].planned;
        int64_t missing = (firings - 1) * edge.pop + edge.peek - queues_[e].size();
        if (firings > 0 && missing > 0)
          actor.planned = std::max<int64_t>(actor.planned, llvm::divideCeil(missing, edge.push));
      }
    }
  }

  /// A node that waits for an input that has ended must not collect the tokens of another.
  void retireIfStarved(const Node &node, Actor &actor) {
    for (EdgeId e : node.inputs)
      actor.finished |=
          actors_[graph_.edges[e].from].finished && queues_[e].size() < graph_.edges[e].peek;
    if (actor.finished)
      for (EdgeId e : node.inputs)
        queues_[e].pop(queues_[e].size());
  }

  void dropUnheardInputs() {
    for (NodeId id = nodeCount(); id-- > 0;)
      actors_[id].isHeard = llvm::any_of(graph_.nodes[id].outputs, [&](EdgeId e) {
        NodeId reader = graph_.edges[e].to;
        return !actors_[reader].finished &&
               (!graph_.nodes[reader].isRouter() || actors_[reader].isHeard);
      });
    for (NodeId id : inputs_) {
      if (!actors_[id].finished && !actors_[id].isHeard && environment_.mayBeEndless(id)) {
        actors_[id].finished = true;
        ++endedInputs_;
      }
    }
  }

  void fire(const Node &node, int64_t count) {
    if (count == 0)
      return;
    switch (node.kind) {
    case Node::Kind::Input: break;
    case Node::Kind::Operator:
      while (count-- > 0)
        fireOperator(node);
      break;
    case Node::Kind::Output:
      environment_.write(running_, queues_[node.inputs[0]].front(), count);
      queues_[node.inputs[0]].pop(count);
      break;
    case Node::Kind::Duplicate:
      for (EdgeId e : node.outputs)
        queues_[e].append(queues_[node.inputs[0]], count);
      queues_[node.inputs[0]].pop(count);
      break;
    case Node::Kind::Split:
      while (count-- > 0)
        for (EdgeId e : node.outputs)
          move(node.inputs[0], e, graph_.edges[e].push);
      break;
    case Node::Kind::Join:
      while (count-- > 0)
        for (EdgeId e : node.inputs)
          move(e, node.outputs[0], graph_.edges[e].pop);
      break;
    }
  }

  void move(EdgeId from, EdgeId to, int64_t count) {
    queues_[to].append(queues_[from], count);
    queues_[from].pop(count);
  }

  void fireOperator(const Node &node) {
    inputWindows_.clear();
    outputWindows_.clear();
    for (EdgeId e : node.inputs)
      inputWindows_.push_back(queues_[e].front());
    for (EdgeId e : node.outputs)
      outputWindows_.push_back(queues_[e].reserve(graph_.edges[e].push));
    check(evaluator_.fire(actors_[running_].instance, inputWindows_, outputWindows_));
    for (EdgeId e : node.inputs)
      queues_[e].pop(graph_.edges[e].pop);
    for (EdgeId e : node.outputs)
      queues_[e].pushed(graph_.edges[e].push);
  }

  void check(std::optional<Fault> fault) const {
    if (fault)
      throw NodeFault{running_, std::move(*fault)};
  }

  void print(std::string_view text) {
    if (holdsPrints_ && running_ != firstPrinter_)
      actors_[running_].heldPrints += text;
    else
      environment_.print(text);
  }

  const StreamGraph &graph_;
  const Environment &environment_;
  Evaluator evaluator_;
  std::vector<Queue> queues_;
  std::vector<Actor> actors_;
  std::vector<NodeId> inputs_;
  size_t endedInputs_ = 0;
  NodeId running_ = 0;
  bool anyFired_ = false;
  /// Slices interleave the turns, so the prints of later nodes wait for the end of the phase.
  bool holdsPrints_ = false;
  NodeId firstPrinter_ = 0;
  std::vector<const std::byte *> inputWindows_;
  std::vector<std::byte *> outputWindows_;
};

} // namespace

std::optional<NodeFault> interpret(const StreamGraph &graph, const Rates &rates,
                                   const Environment &environment) {
  Interpreter interpreter(graph, environment);
  try {
    interpreter.run(rates);
    return std::nullopt;
  } catch (NodeFault &fault) {
    interpreter.releasePrints();
    return std::move(fault);
  }
}

} // namespace costream
