// What keeps an operator from having a parallel form.
#pragma once

#include "ir/Code.h"

#include <string>

namespace costream {

struct Obstacle {
  std::string reason; ///< A clause, in the program's own names.
  Location location;
  /// If the state was followed to the end: the variables that cannot go, which `reason` names.
  std::vector<const Variable *> state;
};

} // namespace costream
