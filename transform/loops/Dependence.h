// Decides whether the iterations of a loop can run at once.
#pragma once

#include "transform/loops/FloatRules.h"
#include "transform/loops/Inspector.h"
#include "transform/loops/Reductions.h"

namespace costream::loops {

/// What iterations share.
struct Dependences {
  /// Why they must run in order, as a clause. If empty, they share only what follows.
  std::string obstacle;
  /// Places that are the same in every iteration, for `splitReduction`.
  std::vector<Update> accumulators;
  /// Arrays of counts, for `makeAtomic`.
  Variables tallies;
};

class DependenceTest {
public:
  DependenceTest(const Checks &checks, const FloatRules &floats, Inspector &inspector,
                 bool allowsReductions)
      : checks_(checks), floats_(floats), inspector_(inspector),
        allowsReductions_(allowsReductions) {}

  /// Of the counted `loop`, for any one value of the indices `around` it. Solves for two iterations
  /// whose affine addresses overlap, and asks the inspector about the addresses that are not
  /// affine.
  Dependences run(llvm::ArrayRef<VariableRef> around, const Stmt &loop);

private:
  bool addReduction(const Stmt &loop, const VariableRef &variable, Dependences &found) const;

  const Checks &checks_;
  const FloatRules &floats_;
  Inspector &inspector_;
  bool allowsReductions_;
  /// The inspector's answers, by the loop's index. Rewriting a loop gives it a new one.
  std::unordered_map<VariableRef, bool> inspected_;
};

} // namespace costream::loops
