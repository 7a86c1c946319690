#include "codegen/native/NativeProgram.h"

#include "codegen/native/NativeLoops.h"
#include "codegen/native/StripKernel.h"
#include "partition/Work.h"

#include <llvm/ADT/STLExtras.h>

#include <cmath>

namespace costream {
namespace {

/// About what it takes to hand work to a thread that is awake, and to wait for it.
constexpr double cyclesWorthSharing = 20'000;

} // namespace

NativeProgram printNativeProgram(const StreamGraph &graph, const Rates &rates,
                                 const Partition &partition, const Settings &settings,
                                 const Diagnostics &diags, FaultSites &sites) {
  std::vector<const Region *> regions;
  std::vector<const Region *> loopedRegions;
  for (const Region &region : partition.regions) {
    if (region.kind != Region::Kind::Host)
      regions.push_back(&region);
    if (region.kind == Region::Kind::Looped)
      loopedRegions.push_back(&region);
  }
  NativeProgram program;
  if (regions.empty())
    return program;
  Module module(Dialect::Cpp, diags, sites);
  module.declareGlobals(graph.globals);
  module.fixGlobals();
  const NativeLoops loops =
      printNativeLoops(graph, rates, loopedRegions, settings.vectors[0], module);

  for (const Vectors vectors : settings.vectors) {
    NativeCode code(vectors, module.tables());
    std::vector<NativeKernel> kernels;
    auto nextLooped = loops.kernels.begin();
    for (const Region *region : regions) {
      NativeKernel &kernel = kernels.emplace_back(
          region->kind == Region::Kind::Looped
              ? *nextLooped++
              : printStripKernel(graph, *region, *region->vectorPlans[program.variants.size()],
                                 settings, code));
      kernel.leastTiles =
          std::max(kernel.leastTiles, std::lround(cyclesWorthSharing / (kernel.cycles + 1)));
      kernel.cycles *= bytesPerIteration(graph, rates, region->outputs[0]) /
                       double(kernel.ports[region->inputs.size()].advance);
    }
    program.variants.push_back({vectors, std::move(kernels)});
    llvm::append_range(program.files, code.files());
    auto addFile = [&](std::string_view stem, const std::string &definitions,
                       std::vector<std::string> flags) {
      if (!definitions.empty())
        program.files.push_back(makeNativeFile(vectors, stem,
                                               "#include \"runtime/HostOperator.h\"\n",
                                               module.text() + definitions, std::move(flags)));
    };
    addFile("looped", loops.definitions, {"-O3"});
    // A loop over lanes must be vectorised first, and unrolled only then.
    addFile("steps", loops.stepDefinitions, {"-O3", "--param=max-completely-peel-times=8"});
  }
  program.tables = module.tables().contents();
  return program;
}

} // namespace costream
