#include "codegen/LoopedKernel.h"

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

std::string printZeroing(Module &module, const std::string &window, const Type &type) {
  return fmt::format("for (int at = 0; at < {}; ++at)\n  {}[at] = ({}){{0}};\n", type.length(),
                     window, module.declare(type.element(), ""));
}

} // namespace

Kernel printLoopedKernel(const StreamGraph &graph, NodeId id, Module &module) {
  const Node &node = graph.nodes[id];
  const Operator &op = *node.op;
  const Effects effects = effectsOf(op.work);
  Kernel kernel{.name = identifierFrom(op.name),
                .description = fmt::format("{} ({}): a work-item for each firing.",
                                           commentFrom(op.name), module.describeLine(op.location)),
                .groupSize = chooseGroupSize(effects.localBytes),
                .itemsPerTile = 1,
                .faults = defineCallees(module, op.work)};
  ExprPrinter exprs(module, op.work, {});

  std::string head = "const uint tile = get_global_id(0);\nif (tile >= tiles)\n  return;\n";
  auto addPort = [&](const Variable &window, const std::string &buffer, int64_t tokens) {
    kernel.ports.push_back({tokens * window.type.element().size(), window.type.size()});
    head += exprs.bind(
        window, fmt::format("{0} + ({0}_at + tile * {1}u)", buffer, kernel.ports.back().advance));
  };
  for (size_t port = 0; port < node.inputs.size(); ++port)
    addPort(*op.inputs[port], fmt::format("in{}", port), graph.edges[node.inputs[port]].pop);
  for (size_t port = 0; port < node.outputs.size(); ++port)
    addPort(*op.outputs[port], fmt::format("out{}", port), graph.edges[node.outputs[port]].push);
  const Type state = layOutState(op);
  for (size_t index = 0; index < op.state.size(); ++index)
    head += exprs.bind(*op.state[index],
                       module.lateTables().addressInState(op, id, state.fields()[index].offset));
  const std::vector<bool> filled = fillsOutputs(op);
  for (size_t port = 0; port < op.outputs.size(); ++port)
    if (!filled[port])
      head += printZeroing(module, exprs.name(*op.outputs[port]), op.outputs[port]->type);

  const bool canFault = !kernel.faults.isEmpty() || hasChecks(op.work, exprs.ranges());
  if (canFault || !effects.callees.empty())
    head +=
        "uint failure = 0, *failed = &failure; // One more than the first failed check's site.\n";
  std::string body = printStatements(module, exprs, op.work, canFault);
  kernel.faults.include(exprs.sites());
  if (canFault)
    body += fmt::format("if (failure)\n  atomic_min(fault + (failure - {}), tile);\n",
                        kernel.faults.first + 1);
  kernel.code =
      fmt::format("{} {}\n", printKernelParameters(node.inputs.size(), node.outputs.size()),
                  braced(head + exprs.constants() + body));
  return kernel;
}

} // namespace costream
