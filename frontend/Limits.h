// What the frontend refuses, so that no program exhausts the stack, memory or the user's patience.
// docs/language.md states each of these.
#pragma once

#include <cstddef>
#include <cstdint>

namespace costream::limits {

/// In all the files together, where a file counts each time that it is included.
constexpr uint64_t sourceBytes = uint64_t{1} << 26;
/// Likewise, and again in all expansions of macros.
constexpr size_t tokens = 4'000'000;
/// Of a name or a number.
constexpr size_t wordBytes = 4096;
/// Of brackets, types, includes, macro arguments and composites.
constexpr int nesting = 256;
/// Of the syntax tree, where each term of a sum and each `else if` is one level.
constexpr int treeDepth = 2000;
/// The depths of all functions added up, since passes recurse along chains of calls.
constexpr int64_t functionDepths = 100'000;
/// Of one variable, token or window.
constexpr int64_t objectBytes = int64_t{1} << 28;
/// Of all globals and constant tables, and again of the variables that composites hold at one time.
constexpr int64_t dataBytes = int64_t{1} << 29;
/// Of one struct or token, with those of the structs in it.
constexpr int64_t fields = 1'000'000;
constexpr size_t nodes = 100'000;
/// Repeats included. Past this many, checking more instances would show nothing new.
constexpr int64_t errors = 1000;
/// The evaluator's steps in all composite bodies and initialisers of globals together.
constexpr int64_t constructionSteps = 500'000'000;

} // namespace costream::limits
