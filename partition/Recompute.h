// Computes a cheap value again where it is used, so that it takes no local memory on the way.
#pragma once

#include "transform/Dataflow.h"

namespace costream {

/// Serves one block in one level, whose uses of a value share its copy.
class Recomputer {
public:
  explicit Recomputer(DataflowBuilder &builder) : builder_(builder) {}

  /// A copy of `value` if a few operations on loads make it, and else `value` itself.
  Use get(Use value);

private:
  bool isCheap(Use value, int &operationsLeft) const;
  Use copy(Use value);

  DataflowBuilder &builder_;
  llvm::DenseMap<std::pair<TermId, int32_t>, Use> copies_;
};

} // namespace costream
