// Turns one period into the plan of one native kernel.
#pragma once

#include "ir/Rates.h"
#include "partition/Region.h"
#include "partition/native/VectorPlan.h"
#include "transform/ParallelForm.h"

namespace costream {

/// One lane's share of a scan. The state passes between lanes in order, by scalar code.
constexpr int64_t nativeScanBlocks = 8;

/// Chooses the lanes and how many periods each takes. Gives null if the code would have over
/// `maxTerms` operations. Spends `period.effortLeft`, and leaves the rest of `period` unspecified.
std::shared_ptr<const VectorPlan> planVectors(Period &period, Vectors vectors, int64_t maxTerms,
                                              const Settings &settings);

/// Gives each `Tiled` region the plans that it lacks.
void addVectorPlans(const StreamGraph &graph, const Rates &rates, const ParallelForms &forms,
                    std::vector<Region> &regions, const Settings &settings);

int64_t codeSizeOf(const VectorPlan &plan);

/// What a region takes in one steady iteration, with one of its plans.
double cyclesPerIteration(const StreamGraph &graph, const Rates &rates, const Region &region,
                          const VectorPlan &plan);

} // namespace costream
