#include "codegen/native/NativeLoops.h"

#include "codegen/FiringWindows.h"
#include "codegen/OperatorPrinter.h"
#include "codegen/SharedCode.h"
#include "codegen/Text.h"
#include "partition/Frames.h"
#include "partition/Work.h"
#include "partition/native/CoreModel.h"

#include <fmt/core.h>

namespace costream {

NativeLoops printNativeLoops(const StreamGraph &graph, std::span<const Region *const> regions,
                             const Settings & /*settings*/, Module &module) {
  NativeLoops result;
  std::vector<OperatorSource> sources;
  for (const Region *region : regions) {
    const NodeId node = region->nodes.front();
    const Operator &op = region->frames ? region->frames->op : *graph.nodes[node].op;
    const int64_t firings = region->frames ? region->frames->firings : 1;
    OperatorSource &source = sources.emplace_back(OperatorSource{&op});
    for (const EdgeId edge : region->inputs)
      source.pops.push_back(firings * graph.edges[edge].pop);
    result.kernels.push_back({.name = identifierFrom(op.name),
                              .ports = FiringWindows(graph, node, op, firings).ports,
                              .cycles = estimateWork(op.work) * core::cyclesPerScalarOp});
  }
  auto nameOf = [&](size_t item) {
    return fmt::format("{}_loops{}", result.kernels[item].name, item);
  };
  auto print = [&](size_t item, const Style &style) {
    return OperatorPrinter(module, sources[item], style).printFire();
  };
  auto define = [&](size_t item, const Style &style) {
    const Operator &op = *sources[item].op;
    result.definitions += fmt::format("\n// {} ({})\nvoid {}{} {}\n", commentFrom(op.name),
                                      module.describeLine(op.location), nameOf(item),
                                      nativeParameters, braced(print(item, style)));
  };
  const std::vector<SharedCode> codes = shareCode(sources.size(), module.tables(), print, define);
  for (size_t item = 0; item < sources.size(); ++item) {
    result.kernels[item].run = nameOf(codes[item].definer);
    result.kernels[item].numbers = codes[item].numbers;
  }
  return result;
}

} // namespace costream
