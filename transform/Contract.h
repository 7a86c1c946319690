// Fuses multiplications with the additions that follow them.
#pragma once

#include "transform/Dataflow.h"

namespace costream {

/// Sets `Term::isExact` in the firings of one operator.
void markExactTerms(Dataflow &block);

/// Turns `a * b + c` into one `Fma` where the product has no other use and the sum is not exact.
Dataflow contractMultiplyAdds(const Dataflow &firing);

} // namespace costream
