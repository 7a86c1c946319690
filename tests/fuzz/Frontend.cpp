// Any bytes give a graph that the verifier accepts, or else an error.
#include "frontend/Frontend.h"

#include "ir/Diagnostics.h"
#include "ir/Printer.h"
#include "ir/Rates.h"
#include "ir/Verifier.h"
#include "tests/fuzz/Fuzzing.h"
#include "tests/runtime/Scratch.h"

#include <llvm/Support/raw_ostream.h>

using namespace costream;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static const runtime::Scratch scratch;
  const std::string path = scratch.write("app.cos", {reinterpret_cast<const char *>(data), size});

  Diagnostics diags(llvm::nulls());
  // Mutations often make a loop endless, and the real budget would spend a minute on each.
  const std::optional<StreamGraph> graph = buildGraph(path, {.steps = 2'000'000}, diags);
  require(graph.has_value() != diags.hasErrors(), "there must be either a graph or an error");
  if (!graph)
    return 0;
  const std::optional<std::string> violation = verify(*graph);
  require(!violation, violation.value_or(""));
  require(!toString(*graph).empty(), "the graph prints as nothing");
  const bool balances = balanceRates(*graph, diags).has_value();
  require(balances != diags.hasErrors(), "there must be either rates or an error");
  return 0;
}
