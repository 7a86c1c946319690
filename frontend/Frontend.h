// From source text to a stream graph: preprocess, parse, and run the composite bodies.
#pragma once

#include "frontend/Limits.h"
#include "ir/StreamGraph.h"

namespace costream {

class Diagnostics;

struct FrontendOptions {
  std::vector<std::string> defines; ///< "NAME" or "NAME=VALUE", as after `-D`.
  std::vector<std::string> includeDirs;
  int64_t steps = limits::constructionSteps;
};

/// The graph of the composite `Main` in the file at `path`; or nothing, after at least one error.
/// Its rates are not balanced yet.
std::optional<StreamGraph> buildGraph(const std::string &path, const FrontendOptions &options,
                                      Diagnostics &diags);

} // namespace costream
