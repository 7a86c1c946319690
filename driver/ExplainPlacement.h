// Why an operator is in no fused kernel.
#pragma once

#include "driver/Passes.h"
#include "transform/ParallelForm.h"

#include <map>

namespace costream::driver {

struct Verdict {
  std::string_view label; ///< "serial", "host" or "looped".
  std::string reason;
  Location location; ///< Nowhere, if no one line is the cause.
};

class Verdicts {
public:
  Verdicts(const ScheduledProgram &program, const Settings &settings);

  /// Needs an operator of a `Host` or a `Looped` region.
  Verdict of(NodeId node);

private:
  Verdict ofHostOperator(NodeId id);
  const std::optional<Obstacle> &obstacleOf(const Node &node);

  const ScheduledProgram &program_;
  const Settings &settings_;
  ParallelForms forms_;
  std::vector<bool> isInLockstep_;
  std::vector<bool> wasOffered_; ///< To the device, which may then have had no kernel for it.
  std::map<const Operator *, std::optional<Obstacle>> obstacles_;
};

} // namespace costream::driver
