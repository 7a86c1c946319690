#include "codegen/FiringWindows.h"

#include <fmt/core.h>
#include <llvm/ADT/STLExtras.h>

namespace costream {

FiringWindows::FiringWindows(const StreamGraph &graph, NodeId node, const Operator &op,
                             int64_t firings)
    : variables(op.inputs), id_(node), node_(graph.nodes[node]) {
  llvm::append_range(variables, op.outputs);
  measure(graph, firings);
}

FiringWindows::FiringWindows(const StreamGraph &graph, NodeId node, const Spread &spread)
    : variables(spread.inputs), id_(node), node_(graph.nodes[node]) {
  llvm::append_range(variables, spread.outputs);
  measure(graph, spread.firings);
}

void FiringWindows::measure(const StreamGraph &graph, int64_t firings) {
  for (const EdgeId id : llvm::concat<const EdgeId>(node_.inputs, node_.outputs)) {
    const Edge &edge = graph.edges[id];
    const int64_t tokens = edge.to == id_ ? edge.pop : edge.push;
    ports.push_back({firings * tokens * edge.token.size(), variables[ports.size()]->type.size()});
  }
}

std::string FiringWindows::addressOf(size_t port, std::string_view tile, ExprPrinter &exprs) const {
  const size_t inputs = node_.inputs.size();
  return fmt::format("{0}{1} + ({0}{1}_at + {2} * {3})", port < inputs ? "in" : "out",
                     port < inputs ? port : port - inputs, tile,
                     exprs.printNumber(Value::ofInteger(Scalar::U32, ports[port].advance)));
}

std::string FiringWindows::bind(Module &module, ExprPrinter &exprs) const {
  std::string lines;
  for (size_t port = 0; port < variables.size(); ++port)
    lines += exprs.bind(*variables[port], addressOf(port, "tile", exprs));
  return lines + bindState(module, exprs);
}

std::string FiringWindows::bindState(Module &module, ExprPrinter &exprs) const {
  const Operator &op = *node_.op;
  const Type state = layOutState(op);
  std::string lines;
  for (size_t index = 0; index < op.state.size(); ++index)
    lines += exprs.bindLate(*op.state[index],
                            module.lateTables().addState(op, id_) + state.fields()[index].offset);
  return lines;
}

} // namespace costream
