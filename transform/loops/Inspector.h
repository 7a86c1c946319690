// Settles what is not affine by running it: bit reversals, `i ^ j`, tables of indices.
#pragma once

#include "transform/loops/Checks.h"

namespace costream::loops {

/// Runs the part of some code that no token decides, and takes both sides of the other branches.
/// All its runs share a budget of steps, past which it proves nothing.
class Inspector {
public:
  explicit Inspector(int64_t steps = 1'000'000'000) : stepsLeft_(steps) {}

  /// Those of `sites` that it cannot rule out.
  Checks::Sites findFailing(const Block &code, const Checks::Sites &sites);

  /// Whether no iteration of the counted `loop` touches a part of `variables` that another writes,
  /// for all values of the indices `around` it.
  bool areIndependent(llvm::ArrayRef<VariableRef> around, const Stmt &loop,
                      const Variables &variables);

private:
  /// The bytes of `result` after `code` has run, or nothing if it could not.
  std::optional<Bytes> run(const Block &code, const VariableRef &result);

  int64_t stepsLeft_;
};

} // namespace costream::loops
