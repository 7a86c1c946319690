// Finds the form in which an operator's firings can all run at once.
#pragma once

#include "ir/Settings.h"
#include "transform/Trace.h"

namespace costream {

/// By `NodeId`. Instances of one operator share one; the nodes that have none are null.
using ParallelForms = std::vector<std::shared_ptr<const Trace>>;

/// A block of firings with no state, no effect and no fault, for each operator that has one. State
/// that cycles whatever the input is traced through its whole cycle; `removeState` takes the rest.
ParallelForms findParallelForms(const StreamGraph &graph, const Settings &settings);

/// Why the operator of `node` has no parallel form; or nothing, if it has one.
std::optional<Obstacle> findObstacle(const StreamGraph &graph, const Node &node,
                                     const Settings &settings, TraceBudget &budget);

struct SerialState {
  Obstacle obstacle;
  BlockRequest request; ///< With what the search found out about each scalar.
};

/// Like `findObstacle`, for an operator that pops this many bytes from each input.
std::optional<SerialState> findSerialState(const Operator &op, std::vector<int64_t> popBytes,
                                           const Settings &settings, TraceBudget &budget);
std::vector<int64_t> popBytesOf(const StreamGraph &graph, const Node &node);

/// Whether float arithmetic may be fused and regrouped by the step of this name.
inline bool mayRegroup(const Settings &settings, std::string_view step) {
  return !settings.strictFloats && settings.enables(step);
}

} // namespace costream
