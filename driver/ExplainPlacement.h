// Why an operator is in no fused kernel.
#pragma once

#include "driver/Passes.h"
#include "partition/Spread.h"
#include "transform/ParallelForm.h"

#include <map>

namespace costream::driver {

struct Verdict {
  std::string_view label; ///< "serial", "host", "looped" or "in order".
  std::string reason;
  Location location; ///< Nowhere, if no one line is the cause.
};

class Verdicts {
public:
  Verdicts(const ScheduledProgram &program, const Settings &settings);

  /// Needs an operator of a `Host` or a `Looped` region.
  Verdict of(NodeId node);
  /// Likewise. Its long loops that could not be spread over work-items, if that was tried.
  std::vector<Verdict> ofLoops(NodeId node);

private:
  Verdict ofHostOperator(NodeId id);
  const std::optional<Obstacle> &obstacleOf(const Node &node);

  const ScheduledProgram &program_;
  const Settings &settings_;
  ParallelForms forms_;
  Spreader spreader_;
  std::vector<bool> isInLockstep_;
  std::vector<bool> wasOffered_; ///< To the device, which may then have had no kernel for it.
  std::map<const Operator *, std::optional<Obstacle>> obstacles_;
  TraceBudget budget_;
};

} // namespace costream::driver
