// A whole program as a synchronous dataflow graph.
#pragma once

#include "ir/Code.h"

namespace costream {

using NodeId = int32_t;
using EdgeId = int32_t;

/// An operator with its parameters bound. Instances with equal parameters share one.
struct Operator {
  std::string name;
  Location location;
  /// One window for each edge of an instance, in the same order.
  std::vector<VariableRef> inputs;
  std::vector<VariableRef> outputs;
  std::vector<VariableRef> state;
  Block init; ///< The state's initialisers, then the `init` block.
  Block work;
};

/// Firing f of `from` writes the `push` tokens from f * push; firing f of `to` sees the `peek`
/// tokens from f * pop. Rates are positive, and peek >= pop: a stream of rate zero has no edge.
struct Edge {
  std::string name;
  Location location;
  Type token;
  NodeId from = 0;
  NodeId to = 0;
  int64_t push = 1;
  int64_t pop = 1;
  int64_t peek = 1;
};

struct Node {
  enum class Kind : uint8_t {
    Operator,
    Input,     ///< A port of `Main` or a `FileReader`: one token a firing.
    Output,    ///< A port of `Main` or a `FileWriter`: one token a firing.
    Duplicate, ///< Copies one token to each output.
    Split,     ///< Deals `push` tokens to each output in turn.
    Join,      ///< Takes `pop` tokens from each input in turn.
  };

  Kind kind = Kind::Operator;
  /// An operator's label, or the name that `--in` and `--out` know a port by.
  std::string name;
  /// The composites that lead here, with their arguments: "Main/Fft(256)/Level(4)".
  std::string path;
  Location location;
  std::vector<EdgeId> inputs;
  std::vector<EdgeId> outputs;
  std::shared_ptr<const Operator> op;
  /// The file of a `FileReader` or `FileWriter`, and its format: "bin", "txt" or "xml".
  std::string file;
  std::string format;
  /// A pass made it, so it does not count in the numbers that `random()` knows instances by.
  bool isAdded = false;

  bool isPort() const { return kind == Kind::Input || kind == Kind::Output; }
  bool isRouter() const { return kind >= Kind::Duplicate; }
};

struct StreamGraph {
  /// In topological order, ties going by instantiation: the order of prints. It may be
  /// disconnected.
  std::vector<Node> nodes;
  std::vector<Edge> edges;
  /// Every `Global` and `Extern` variable, and every function, that an operator reaches.
  std::vector<VariableRef> globals;
  std::vector<std::shared_ptr<const Function>> functions;
};

} // namespace costream
