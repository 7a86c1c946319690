// Splitters and joiners that lie on the host, as copies.
#pragma once

#include "runtime/Plan.h"

namespace costream::runtime {

/// Does `count` firings of `node`. The windows are as for `HostOperator::fire`.
void fireRouter(const Plan &plan, const Node &node, const void *const *inputs, void *const *outputs,
                int64_t count);

} // namespace costream::runtime
