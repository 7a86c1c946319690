// Prints an operator's own code as C++.
#pragma once

#include "codegen/ExprPrinter.h"

#include <llvm/ADT/SetVector.h>

namespace costream {

/// An operator, and how far it moves along each input: all that its code depends on.
struct OperatorSource {
  const Operator *op = nullptr;
  std::vector<int64_t> pops;
  bool fires = true; ///< Otherwise a kernel does, and the host has only its state and `init`.
  bool shortensChains = false;

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads the comparison with 0.
  auto operator<=>(const OperatorSource &) const = default;
};

/// Prints the bodies of a `runtime::HostOperator`'s `init` and `fire`.
class OperatorPrinter {
public:
  OperatorPrinter(Module &module, const OperatorSource &source, Style style);

  std::string printInit();
  std::string printFire();

private:
  struct StateAccess {
    std::string before;
    std::string after;
  };

  StateAccess accessState(ExprPrinter &exprs, bool copies);

  Module &module_;
  const OperatorSource &source_;
  const Operator &op_;
  Style style_;
  llvm::SetVector<const Variable *> escaped_;
};

} // namespace costream
