// Where a looped kernel finds its operator's windows and state.
#pragma once

#include "codegen/ExprPrinter.h"
#include "partition/Spread.h"

namespace costream {

class FiringWindows {
public:
  /// A tile is `firings` firings, and has the windows of `op`.
  FiringWindows(const StreamGraph &graph, NodeId node, const Operator &op, int64_t firings);
  FiringWindows(const StreamGraph &graph, NodeId node, const Spread &spread);

  /// The address in global memory of a port's window for `tile`, an expression.
  std::string addressOf(size_t port, std::string_view tile, ExprPrinter &exprs) const;
  /// The lines that point the windows at those of `tile`, and then `bindState`.
  std::string bind(Module &module, ExprPrinter &exprs) const;
  std::string bindState(Module &module, ExprPrinter &exprs) const;

  /// The inputs, then the outputs.
  std::vector<VariableRef> variables;
  std::vector<Kernel::Port> ports;

private:
  void measure(const StreamGraph &graph, int64_t firings);

  NodeId id_;
  const Node &node_;
};

} // namespace costream
