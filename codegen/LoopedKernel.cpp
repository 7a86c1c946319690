#include "codegen/LoopedKernel.h"

#include "codegen/SharedCode.h"
#include "codegen/StmtPrinter.h"
#include "codegen/Text.h"
#include "ir/Walk.h"
#include "transform/Effects.h"
#include "transform/FilledOutputs.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

namespace costream {
namespace {

constexpr int64_t usualGroupSize = 64;
/// A CPU driver keeps the private memory of a whole work-group on one thread's stack.
constexpr int64_t privateBytesPerGroup = 256 << 10;

int chooseGroupSize(int64_t privateBytes) {
  const int64_t fitting = privateBytesPerGroup / std::max<int64_t>(privateBytes, 1);
  return static_cast<int>(
      std::bit_floor<uint64_t>(std::clamp<int64_t>(fitting, 1, usualGroupSize)));
}

bool hasChecks(const Block &code, const Ranges &ranges) {
  bool found = false;
  forEachExpr(code, [&](const ExprRef &expr) { found |= ranges.mayFault(*expr); });
  return found;
}

/// The lines that point an operator's windows and state at memory. Adds the ports to `kernel`.
std::string bindVariables(const StreamGraph &graph, NodeId id, Module &module, ExprPrinter &exprs,
                          Kernel &kernel) {
  const Node &node = graph.nodes[id];
  const Operator &op = *node.op;
  std::string lines;
  auto addPort = [&](const Variable &window, const std::string &buffer, int64_t tokens) {
    const int64_t advance = tokens * window.type.element().size();
    kernel.ports.push_back({advance, window.type.size()});
    lines +=
        exprs.bind(window, fmt::format("{0} + ({0}_at + tile * {1})", buffer,
                                       exprs.printNumber(Value::ofInteger(Scalar::U32, advance))));
  };
  for (size_t port = 0; port < node.inputs.size(); ++port)
    addPort(*op.inputs[port], fmt::format("in{}", port), graph.edges[node.inputs[port]].pop);
  for (size_t port = 0; port < node.outputs.size(); ++port)
    addPort(*op.outputs[port], fmt::format("out{}", port), graph.edges[node.outputs[port]].push);
  const Type state = layOutState(op);
  for (size_t index = 0; index < op.state.size(); ++index)
    lines += exprs.bindLate(*op.state[index],
                            module.lateTables().addState(op, id) + state.fields()[index].offset);
  return lines;
}

std::string zeroOutputs(const Operator &op, const std::vector<bool> &filled, Module &module,
                        ExprPrinter &exprs) {
  std::string lines;
  for (size_t port = 0; port < op.outputs.size(); ++port)
    if (const Variable &window = *op.outputs[port]; !filled[port])
      lines += fmt::format("for (int at = 0; at < {}; ++at)\n  {}[at] = ({}){{0}};\n",
                           exprs.printCount(window.type.length()), exprs.name(window),
                           module.declare(window.type.element(), ""));
  return lines;
}

Kernel printKernel(const StreamGraph &graph, NodeId id, const std::vector<bool> &filled,
                   Module &module, const Style &style) {
  const Operator &op = *graph.nodes[id].op;
  const Effects effects = effectsOf(op.work);
  Kernel kernel{.name = identifierFrom(op.name),
                .description = fmt::format("{} ({}): a work-item for each firing.",
                                           commentFrom(op.name), module.describeLine(op.location)),
                .groupSize = chooseGroupSize(effects.localBytes),
                .itemsPerTile = 1,
                .faults = defineCallees(module, op.work)};
  ExprPrinter exprs(module, op.work, style);
  std::string head = bindVariables(graph, id, module, exprs, kernel);
  head += zeroOutputs(op, filled, module, exprs);

  const bool canFault = !kernel.faults.isEmpty() || hasChecks(op.work, exprs.ranges());
  if (canFault || !effects.callees.empty())
    head +=
        "uint failure = 0, *failed = &failure; // One more than the first failed check's site.\n";
  std::string body = printStatements(module, exprs, op.work, canFault);
  kernel.faults.include(exprs.sites());
  if (canFault)
    body += fmt::format("if (failure)\n  atomic_min(fault + (failure - {}), tile);\n",
                        exprs.printNumber(Value::ofInteger(Scalar::I32, kernel.faults.first + 1)));
  kernel.code = fmt::format(
      "{} {}\n", printKernelParameters(op.inputs.size(), op.outputs.size(), !exprs.loads().empty()),
      braced("const uint tile = get_global_id(0);\nif (tile >= tiles)\n  return;\n" +
             exprs.loads() + head + exprs.constants() + body));
  return kernel;
}

} // namespace

std::vector<Kernel> printLoopedKernels(const StreamGraph &graph, std::span<const NodeId> nodes,
                                       Module &module) {
  std::unordered_map<const Operator *, std::vector<bool>> filled;
  std::vector<Kernel> kernels(nodes.size());
  auto print = [&](size_t item, const Style &style) {
    const Operator &op = *graph.nodes[nodes[item]].op;
    const auto [entry, isNew] = filled.try_emplace(&op);
    if (isNew)
      entry->second = fillsOutputs(op);
    kernels[item] = printKernel(graph, nodes[item], entry->second, module, style);
  };
  auto printShape = [&](size_t item, const Style &style) {
    print(item, style);
    return std::to_string(kernels[item].groupSize) + std::exchange(kernels[item].code, {});
  };
  const std::vector<SharedCode> codes = shareCode(nodes.size(), module.tables(), printShape, print);
  for (size_t item = 0; item < nodes.size(); ++item) {
    kernels[item].code = kernels[codes[item].definer].code;
    kernels[item].numbers = codes[item].numbers;
  }
  return kernels;
}

} // namespace costream
