// Sees a float as a weighted sum of other values.
#pragma once

#include "transform/Dataflow.h"

#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/ADT/SmallVector.h>

namespace costream {

struct Weighted {
  Use value;
  double weight = 0;
};
using LinearForm = llvm::SmallVector<Weighted, 2>;

/// `term` in terms of its operands, if it is linear in them and may be regrouped.
std::optional<LinearForm> linearStep(const Dataflow &flow, const Term &term);

/// Whether `type` can hold the weights. Factors can each be in range, and so can all that they
/// give, while their product is not.
bool fitsType(const LinearForm &form, Scalar type);

/// What `expandLinear` does with a linear term.
enum class Opening : uint8_t {
  Closed,
  Open,
  OpenKeepingZeros, ///< Also lists an operand that it multiplies by zero.
};

/// Substitutes for every linear term that `opening` allows, from `root` down. The result is in the
/// order of time, then of terms. Gives nothing after `maxSteps` terms,
/// or if the weights are beyond the range of the type of `root`.
std::optional<LinearForm> expandLinear(const Dataflow &flow, Use root,
                                       llvm::function_ref<Opening(TermId)> opening,
                                       int64_t maxSteps);

/// Puts `form` in the order of time, then of terms.
void sortByTime(LinearForm &form);

/// A chain of multiply-adds, converted to `result` at its end if it has a `double` to add.
Use buildSum(DataflowBuilder &builder, Scalar result, const LinearForm &form);

} // namespace costream
