// C's directives: includes, macros and conditions.
#pragma once

#include "frontend/Frontend.h"
#include "frontend/Lexer.h"

namespace costream {

/// Whether an `#if` holds, given tokens with no macros or names left. It may throw `Failure`.
using ConditionTest = bool (*)(const Tokens &, Diagnostics &);

/// The tokens of the file at `path` with its directives carried out; or nothing, after an error.
/// The standard C headers count as included already.
std::optional<Tokens> preprocess(const std::string &path, const FrontendOptions &options,
                                 ConditionTest holds, Diagnostics &diags);

} // namespace costream
