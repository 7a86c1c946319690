// IR as text, for dumps and for messages about the compiler's own mistakes.
#pragma once

#include "ir/StreamGraph.h"

namespace costream {

/// Reads like C. Variables that share a name get suffixes, as in `i'2`.
std::string toString(const Expr &expr);
std::string toString(const Block &block);

/// The globals, the functions, each distinct operator once, and then the nodes with their edges.
std::string toString(const StreamGraph &graph);

/// "operator", "input", "output", "duplicate", "split" or "join".
std::string_view nameOf(Node::Kind kind);

} // namespace costream
