// Prints the native kernels of operators that keep their loops.
#pragma once

#include "codegen/Module.h"
#include "codegen/native/NativeCode.h"

namespace costream {

struct NativeLoops {
  std::string definitions;
  std::string stepDefinitions;
  std::vector<NativeKernel> kernels; ///< For each region. Their `cycles` are those of one tile.
};

NativeLoops printNativeLoops(const StreamGraph &graph, const Rates &rates,
                             std::span<const Region *const> regions, Vectors vectors,
                             Module &module);

} // namespace costream
