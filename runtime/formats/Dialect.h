// Finds out from the start of a table how it is written: its separator, its heading and its
// decimal mark. Where that could be two things, the table is refused.
#pragma once

#include "runtime/Options.h"
#include "runtime/formats/Cells.h"
#include "runtime/formats/Numerals.h"

#include <vector>

namespace costream::runtime {

struct Dialect {
  char separator = Blanks;
  Numerals numerals;
  size_t start = 0; ///< Where the numbers do.
  /// The column of each of the token's numbers, if the heading names them.
  std::vector<size_t> columns;
  size_t headingColumns = 0;
  std::vector<BadText> warnings;
};

/// Gives nothing if it needs to see more of the text, unless `isAll`. Throws `BadText`.
std::optional<Dialect> findDialect(std::string_view text, bool isAll, const Port &port,
                                   const Options &options);

} // namespace costream::runtime
