// What keeps an operator from having a parallel form.
#pragma once

#include "ir/Location.h"

#include <string>

namespace costream {

struct Obstacle {
  std::string reason; ///< A clause, in the program's own names.
  Location location;
  /// The state was followed to the end, and `reason` names the variables that cannot go.
  bool blamesState = false;
};

} // namespace costream
