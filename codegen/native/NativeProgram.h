// Prints all of a program's kernels as C++, for each kind of vector instructions.
#pragma once

#include "codegen/Module.h"
#include "codegen/native/NativeCode.h"

namespace costream {

struct NativeProgram {
  struct Variant {
    Vectors vectors = Vectors::Basic;
    std::vector<NativeKernel> kernels; ///< One for each region that is a kernel, in order.
  };

  std::vector<Variant> variants; ///< Widest first. None if there is no kernel.
  std::vector<GeneratedFile> files;
  Bytes tables;
};

NativeProgram printNativeProgram(const StreamGraph &graph, const Rates &rates,
                                 const Partition &partition, const Settings &settings,
                                 const Diagnostics &diags, FaultSites &sites);

} // namespace costream
