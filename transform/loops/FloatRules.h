// What `--fp` lets the loops of one operator do with floats.
#pragma once

#include "ir/Settings.h"
#include "transform/loops/Counted.h"

#include <set>

namespace costream::loops {

class FloatRules {
public:
  /// Needs the whole of a firing, without calls.
  FloatRules(const Block &work, const Settings &settings);

  /// Why updates of `variable` by `op` must stay in order, as a clause; or null if they need not.
  const char *forbidsRegrouping(const Variable &variable, Op op) const;

  /// Computes in `float` what would give the same bits in `double`, and fuses multiply-adds where
  /// that is allowed.
  Block simplify(Block work) const;

private:
  bool isExact(const Variable &variable) const;

  const Settings &settings_;
  /// The variables that flow into an integer, by name and place, which their copies keep.
  std::set<std::pair<std::string, uint32_t>> exact_;
};

} // namespace costream::loops
