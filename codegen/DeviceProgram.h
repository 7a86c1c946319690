// Prints all of a program's kernels as one OpenCL source.
#pragma once

#include "codegen/Module.h"
#include "partition/Partition.h"

namespace costream {

struct DeviceProgram {
  std::string source; ///< Empty if there is no kernel.
  Bytes tables;
  std::vector<LateTables::Table> lateTables; ///< They follow `tables`.
  /// One for each region on the device, in order. Each has the name of its function in `source`,
  /// which equal kernels share, and no longer has its code.
  std::vector<Kernel> kernels;
};

DeviceProgram printDeviceProgram(const StreamGraph &graph, const Partition &partition,
                                 const Diagnostics &diags, FaultSites &sites);

} // namespace costream
