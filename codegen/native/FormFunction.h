// Prints the function that computes the clusters of one form.
#pragma once

#include "codegen/native/NativeCode.h"
#include "partition/native/CoreModel.h"

namespace costream {

/// A function with the arguments
///
///     char *buffer..., const char *ahead..., const char *numbers, long instances, long first,
///     long end, long first_period, const char *lookups
///
/// which computes each instance in the tiles from `first` up to `end`. Their numbers are those of
/// the buffers' columns, and `first_period` is what the clock says in tile 0.
///
/// Each cluster prefetches its share of some streams, from `ahead` on. A strip would otherwise wait
/// for memory while it transposes, and leave memory idle while it computes.
struct FormFunction {
  std::string parameters;
  std::string body;
  std::vector<int32_t> buffers;
  /// A row for each instance, with the addresses and the constants that differ between them.
  Bytes numbers;
};

/// `prefetched` has the bytes of each of those streams that one cluster takes.
FormFunction printFormFunction(const VectorPlan &plan, const VectorForm &form,
                               const core::Lanes &lanes, std::span<const int64_t> prefetched);

} // namespace costream
