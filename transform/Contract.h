// Fuses multiplications with the additions that follow them.
#pragma once

#include "transform/Dataflow.h"

#include <llvm/ADT/STLFunctionalExtras.h>

namespace costream {

/// Sets `Term::isExact` in the firings of one operator.
void markExactTerms(Dataflow &block);

/// Turns `a * b + c` into one `Fma` where the product has no other use and the sum is not exact.
Dataflow contractMultiplyAdds(const Dataflow &firing);

/// `sum` as an `Fma`, if it is a sum or a difference of floats with a product that is `chosen`.
ExprRef contractSum(const ExprRef &sum, llvm::function_ref<bool(const ExprRef &)> chosen);

} // namespace costream
