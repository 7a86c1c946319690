// Lets operators that differ only in their numbers share one function, so that the time spent in
// the C++ and OpenCL compilers grows with the kinds of operator and not with the graph.
#pragma once

#include "codegen/ExprPrinter.h"

#include <llvm/ADT/STLFunctionalExtras.h>

namespace costream {

/// How one item finds its code.
struct SharedCode {
  size_t definer = 0; ///< The item whose definition it uses.
  /// Where its own numbers lie in the tables, if that definition loads any.
  std::optional<int64_t> numbers;
};

/// Groups `count` items by the text that `printShape` gives for each, and calls `define` for one
/// item of each group. A small group has a definition for each set of numbers, with those folded
/// in. Both must print an item's code in the given style, meeting its numbers in the same order.
std::vector<SharedCode>
shareCode(size_t count, TablePool &tables,
          llvm::function_ref<std::string(size_t item, const Style &)> printShape,
          llvm::function_ref<void(size_t item, const Style &)> define);

} // namespace costream
