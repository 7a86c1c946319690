#include "codegen/native/NativeLoops.h"

#include "codegen/FiringWindows.h"
#include "codegen/OperatorPrinter.h"
#include "codegen/SharedCode.h"
#include "codegen/Text.h"
#include "codegen/native/NativeSteps.h"
#include "partition/Frames.h"
#include "partition/native/LoopChoice.h"

#include <fmt/core.h>

namespace costream {
namespace {

class LoopPrinter {
public:
  LoopPrinter(const StreamGraph &graph, const Rates &rates, Vectors vectors, Module &module)
      : graph_(graph), rates_(rates), vectors_(vectors), module_(module) {}

  NativeLoops run(std::span<const Region *const> regions) {
    for (const Region *region : regions)
      add(*region);
    definePlainCode();
    return std::move(result_);
  }

private:
  void add(const Region &region) {
    const NodeId node = region.nodes.front();
    const LoopChoice choice = chooseLoops(rates_, region, vectors_);
    const bool hasSteps = !choice.steps.empty();
    const Operator &op = region.frames ? region.frames->op : *graph_.nodes[node].op;
    const int64_t firings = region.frames ? region.frames->firings
                            : hasSteps    ? region.spread->firings
                                          : 1;
    NativeKernel kernel{.name = identifierFrom(op.name),
                        .ports = hasSteps ? FiringWindows(graph_, node, *region.spread).ports
                                          : FiringWindows(graph_, node, op, firings).ports,
                        .cycles = choice.cycles * double(firings)};
    if (hasSteps)
      addSteps(op, *region.spread, choice.steps, kernel);
    if (choice.hasPlainCode) {
      OperatorSource &source = sources_.emplace_back(OperatorSource{&op});
      for (const EdgeId edge : region.inputs)
        source.pops.push_back(firings * graph_.edges[edge].pop);
      kernelOfSource_.push_back(result_.kernels.size());
    }
    result_.kernels.push_back(std::move(kernel));
  }

  void addSteps(const Operator &op, const Spread &spread, std::span<const LaneStep> steps,
                NativeKernel &kernel) {
    const auto [entry, isNew] = steps_.try_emplace(&spread);
    if (isNew) {
      entry->second = printNativeSteps(
          op, spread, steps, fmt::format("{}_{}", kernel.name, result_.kernels.size()), module_);
      result_.stepDefinitions += entry->second.definitions;
    }
    kernel.steps = entry->second.steps;
    kernel.scratchBytes = entry->second.scratchBytes;
  }

  void definePlainCode() {
    auto nameOf = [&](size_t item) {
      return fmt::format("{}_loops{}", identifierFrom(sources_[item].op->name), item);
    };
    auto print = [&](size_t item, const Style &style) {
      return OperatorPrinter(module_, sources_[item], style).printFire();
    };
    auto define = [&](size_t item, const Style &style) {
      const Operator &op = *sources_[item].op;
      result_.definitions += fmt::format("\n// {} ({})\nvoid {}{} {}\n", commentFrom(op.name),
                                         module_.describeLine(op.location), nameOf(item),
                                         nativeParameters, braced(print(item, style)));
    };
    const std::vector<SharedCode> codes =
        shareCode(sources_.size(), module_.tables(), print, define);
    for (size_t item = 0; item < sources_.size(); ++item) {
      NativeKernel &kernel = result_.kernels[kernelOfSource_[item]];
      kernel.run = nameOf(codes[item].definer);
      kernel.numbers = codes[item].numbers;
    }
  }

  const StreamGraph &graph_;
  const Rates &rates_;
  Vectors vectors_;
  Module &module_;
  NativeLoops result_;
  std::vector<OperatorSource> sources_;
  std::vector<size_t> kernelOfSource_;
  std::map<const Spread *, NativeSteps> steps_;
};

} // namespace

NativeLoops printNativeLoops(const StreamGraph &graph, const Rates &rates,
                             std::span<const Region *const> regions, Vectors vectors,
                             Module &module) {
  return LoopPrinter(graph, rates, vectors, module).run(regions);
}

} // namespace costream
