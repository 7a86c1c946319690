// Register blocking: runs several independent iterations in step, so that they share loads.
#pragma once

#include "transform/loops/Counted.h"

namespace costream::loops {

/// `body` once for each of `copies`, which give the values of the indices `blocked`. Statements are
/// interleaved, and the copies go through its counted loops together.
Block jam(const Block &body, llvm::ArrayRef<VariableRef> blocked,
          const std::vector<std::vector<ExprRef>> &copies);

} // namespace costream::loops
