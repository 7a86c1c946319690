// Lets one loop do several firings.
#pragma once

#include "transform/loops/Counted.h"

namespace costream::loops {

/// Gives each window the span of as many firings as the index `firing` counts, and makes `code`
/// reach those of that firing. Fails if a window is used whole, or would grow too large.
bool widenWindows(Block &code, const VariableRef &firing, std::vector<VariableRef> &inputs,
                  llvm::ArrayRef<int64_t> pops, std::vector<VariableRef> &outputs);

} // namespace costream::loops
