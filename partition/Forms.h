// Finds the clusters that can share code.
#pragma once

#include "ir/Settings.h"
#include "partition/Families.h"

namespace costream {

/// One form for each shape among the clusters that `groups` give over `stepPeriods` periods.
/// Constants that differ between instances are appended to `tables` and loaded from there, and
/// neighbouring accesses become vectors.
std::vector<Form> findForms(const PhaseView &view, std::span<const StoreGroup> groups,
                            int64_t stepPeriods, const Settings &settings, Bytes &tables);

} // namespace costream
