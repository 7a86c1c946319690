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

/// Substitutes for every linear term that `mayOpen` allows, from `root` down. The result is in the
/// order of time, then of terms, and has no zero weight. Gives nothing after `maxSteps` terms.
std::optional<LinearForm> expandLinear(const Dataflow &flow, Use root,
                                       llvm::function_ref<bool(TermId)> mayOpen, int64_t maxSteps);

/// A chain of multiply-adds of type `type`.
Use buildSum(DataflowBuilder &builder, Scalar type, const LinearForm &form);

} // namespace costream
