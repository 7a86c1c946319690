// State that starts afresh every so many firings.
#pragma once

#include "transform/Trace.h"

namespace costream {

/// An operator that changes no state, and whose one firing is `firings` of another's.
struct Frames {
  Operator op;
  int64_t firings = 1;
};

/// For an operator whose parallel form is a block that needs nothing from the blocks before it.
/// The form proves that it cannot fault or hang, whatever its tokens. Null for any other operator.
std::shared_ptr<const Frames> findFrames(const StreamGraph &graph, NodeId node, const Trace &form);

} // namespace costream
