// Decides which nodes run on the device, and which on the host.
#pragma once

#include "ir/Rates.h"
#include "ir/Settings.h"

namespace costream {

/// A GPU sets this much aside for each of its many resident work-items.
constexpr int64_t mostPrivateBytes = 64 << 10;

/// Whether a firing depends on its windows alone and needs nothing that a kernel lacks: `op` has no
/// state, `init`, effect, pointer or recursion, and its locals fit in private memory.
bool suitsDevice(const Operator &op);

/// Marks the routers and the operators that suit the device, except sinks, the nodes of `together`,
/// and groups between host operators that do too little to repay their transfers (the step
/// "keep-light-on-host"). `work` is each node's, for one iteration.
std::vector<bool> chooseDeviceNodes(const StreamGraph &graph, const Rates &rates,
                                    const std::vector<double> &work,
                                    const std::vector<std::vector<NodeId>> &together,
                                    const Settings &settings);

} // namespace costream
