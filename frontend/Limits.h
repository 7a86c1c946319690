// What the frontend refuses, so that no program exhausts the stack, memory or the user's patience.
// docs/language.md states each of these.
#pragma once

#include <cstddef>
#include <cstdint>

namespace costream::limits {

constexpr uint64_t fileBytes = uint64_t{1} << 26;
/// In all the files together, and again in all expansions of macros.
constexpr size_t tokens = 4'000'000;
/// Of brackets, types, includes, macro arguments and composites.
constexpr int nesting = 256;
/// Of the syntax tree, where each term of a sum and each `else if` is one level.
constexpr int treeDepth = 2000;
/// Of one variable, token or window.
constexpr int64_t objectBytes = int64_t{1} << 28;
constexpr size_t nodes = 100'000;
/// Repeats included. Past this many, checking more instances would show nothing new.
constexpr int64_t errors = 1000;
/// The evaluator's steps in all composite bodies and initialisers of globals together.
constexpr int64_t constructionSteps = 500'000'000;

} // namespace costream::limits
