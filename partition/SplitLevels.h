// Finds the parallelism inside one large firing.
#pragma once

#include "ir/Settings.h"
#include "partition/Period.h"

namespace costream {

/// Divides the level of an operator that is too much for one work-item, so that phases can end
/// inside it: a long sum becomes partial sums and their total (the step "reductions"), and a large
/// connected piece becomes its layers (the step "layers").
void splitLargeLevels(Period &period, const Settings &settings);

} // namespace costream
