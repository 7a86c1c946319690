// Builds plans without the compiler, and says what they should give.
#pragma once

#include "runtime/Plan.h"

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace costream::runtime {

using Tokens = std::vector<uint32_t>;

/// Token k of each output of a firing is k plus the firing's value. That is the sum of its windows,
/// each token times its place counted from 1; for a source, it is the firing's number.
struct TestOperator {
  int64_t repetitions = 1;
  int64_t firingsPerTile = 0; ///< 0 puts it on the host.
  bool prints = false;        ///< The line "node:value".
  /// It faults when its value is this. A kernel that can fault has one firing for a tile.
  std::optional<uint32_t> faultsOn;
  /// Joins the task of the node before it, and makes that a `Lockstep` task.
  bool inLockstep = false;
  /// Only in a kernel: it adds the token this far before each window, or 0 before the stream.
  int64_t looksBack = 0;
};

struct Outcome {
  int status = 0;
  std::string prints;
  std::string messages;
  std::vector<Tokens> outputs; ///< From the partial files if the run failed.
};

class TestGraph {
public:
  /// Nodes are added in topological order. Ports are named "p" and their node's number.
  int add(const TestOperator &op);
  int add(Node::Kind kind, int64_t repetitions = 1);
  /// The pop rate follows from the nodes' repetitions.
  void connect(int from, int to, int64_t push = 1, int64_t extraPeek = 0);

  /// Runs the plan. Files hold `inputs` for the first input ports, and take the outputs unless
  /// the first flag is `--out` or `--bench`.
  Outcome run(const std::vector<Tokens> &inputs, std::vector<std::string> flags = {}) const;
  /// Gives what `use` makes of the plan.
  Outcome withPlan(const std::function<Outcome(const Plan &)> &use) const;
  /// Computes the outcome a node at a time, on whole streams. A source fires for all `iterations`.
  Outcome expected(const std::vector<Tokens> &inputs, int64_t iterations = 1'000'000) const;

  bool overlap = true;

  struct Vertex {
    Node::Kind kind;
    TestOperator op;
    int32_t number;
    int64_t startup = 0;
    std::vector<int32_t> inputs;
    std::vector<int32_t> outputs;
  };

private:
  std::vector<Vertex> vertices_;
  std::vector<Edge> edges_;
};

} // namespace costream::runtime
