// Puts the bodies of functions in the place of their calls.
#pragma once

#include "ir/Code.h"

#include <llvm/ADT/STLFunctionalExtras.h>

namespace costream {

/// Replaces each call of a `chosen` function, at any depth, by its body with fresh variables.
/// Gives nothing if such a function has no body or recurses, or if the code would grow too long.
std::optional<Block> inlineCalls(const Block &code,
                                 llvm::function_ref<bool(const Function &)> chosen);

} // namespace costream
