// Takes state that ignores the input, but never comes to repeat, out of the way of parallel work.
#pragma once

#include "ir/Settings.h"
#include "ir/StreamGraph.h"

namespace costream {

/// Where only such state keeps an operator serial, moves it to a new source that computes nothing
/// else, and sends its value before each firing on a new edge. The operator takes that checkpoint
/// in place of the state. Both fire as often as the operator did, and neither prints nor faults.
StreamGraph splitOffCheckpoints(StreamGraph graph, const Settings &settings);

} // namespace costream
