// The reference interpreter: what a program means. Every target answers to it.
#pragma once

#include "ir/Evaluator.h"
#include "ir/Rates.h"

#include <unordered_map>

namespace costream {

/// What a program meets outside itself. Tokens have C's layout.
struct Environment {
  /// Fills up to `count` tokens of an `Input` node. Fewer mean that its input has ended.
  std::function<int64_t(NodeId node, std::byte *tokens, int64_t count)> read;
  /// True of a pipe or a device. Such an input is left unread once nothing can use its tokens.
  std::function<bool(NodeId node)> mayBeEndless = [](NodeId) { return false; };
  std::function<void(NodeId node, const std::byte *tokens, int64_t count)> write;
  std::function<void(std::string_view text)> print;
  /// If absent: until the input ends, or 1 for a program with no input.
  std::optional<int64_t> iterations;
  uint64_t seed = 0;
  /// Takes the place of an `Extern` variable's `contents`.
  std::unordered_map<const Variable *, Bytes> externs;
};

struct NodeFault {
  NodeId node;
  Fault fault;
};

/// Runs every `init`, the start-up, and then each iteration. In each of these the nodes take turns
/// in order, and do all their firings. Once an input has ended, a node does the firings that its
/// tokens allow, and a source those that the others need.
///
/// Memory use does not grow with the input. It grows with an iteration only if the order of the
/// turns can be seen: through globals, pointers in tokens, or prints from several operators.
std::optional<NodeFault> interpret(const StreamGraph &graph, const Rates &rates,
                                   const Environment &environment);

} // namespace costream
