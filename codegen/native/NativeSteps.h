// Prints the steps of a large firing whose loops are spread, as native functions.
#pragma once

#include "codegen/Module.h"
#include "codegen/native/NativeCode.h"
#include "partition/native/NestLanes.h"

namespace costream {

struct NativeSteps {
  std::string definitions;
  std::vector<NativeKernel::Step> steps;
  int64_t scratchBytes = 0;
};

/// The functions are named after `stem`.
NativeSteps printNativeSteps(const Operator &op, const Spread &spread,
                             std::span<const LaneStep> steps, std::string_view stem,
                             Module &module);

} // namespace costream
