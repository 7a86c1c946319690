// Where in the user's source something was written.
#pragma once

#include <cstdint>

namespace costream {

/// A handle that `Diagnostics` turns into a file, a line, a column and a chain of macros.
struct Location {
  uint32_t id = 0; ///< 0 is nowhere.

  bool operator==(const Location &) const = default;
};

} // namespace costream
