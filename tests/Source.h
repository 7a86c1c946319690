// Builds the graph of a program that a unit test spells out.
#pragma once

#include "frontend/Frontend.h"
#include "ir/Diagnostics.h"
#include "ir/Rates.h"

#include <llvm/ADT/SmallString.h>
#include <llvm/Support/FileUtilities.h>
#include <llvm/Support/raw_ostream.h>

#include <stdexcept>

namespace costream {

/// Throws the diagnostics if the text is not a valid program.
class Source {
public:
  explicit Source(const std::string &text) {
    llvm::SmallString<64> path;
    int descriptor = -1;
    if (const std::error_code failure =
            llvm::sys::fs::createTemporaryFile("test", "cos", descriptor, path))
      throw std::system_error(failure);
    const llvm::FileRemover remover(path);
    llvm::raw_fd_ostream(descriptor, /*shouldClose=*/true) << text;
    std::optional<StreamGraph> built = buildGraph(std::string(path), {}, diags);
    std::optional<Rates> balanced = built ? balanceRates(*built, diags) : std::nullopt;
    if (!balanced)
      throw std::runtime_error(messages_);
    graph = std::move(*built);
    rates = std::move(*balanced);
  }

  /// A program of one operator, "Only", from the `int`s of `In` to those of `Out`.
  static std::string filter(const std::string &body, const std::string &globals = "") {
    return globals + "composite Main(input stream<int x> In, output stream<int x> Out) {\n" +
           "Out = Only(In) {\n" + body + "\n};\n}\n";
  }

  /// The first node of that name.
  NodeId find(std::string_view name) const {
    for (NodeId node = 0; node < std::ssize(graph.nodes); ++node)
      if (graph.nodes[node].name == name)
        return node;
    throw std::runtime_error("no node is named " + std::string(name));
  }

  const Operator &op(std::string_view name = "Only") const { return *graph.nodes[find(name)].op; }

private:
  std::string messages_;
  llvm::raw_string_ostream out_{messages_};

public:
  Diagnostics diags{out_};
  StreamGraph graph;
  Rates rates;
};

} // namespace costream
