// Splits the text of a table, in which every line ends with '\n'.
#pragma once

#include <optional>
#include <string_view>

namespace costream::runtime {

inline bool isBlank(char c) { return c == ' ' || c == '\t' || c == '\f' || c == '\v'; }

/// As a separator: any run of spaces and tabs.
constexpr char Blanks = ' ';

struct Cell {
  std::string_view text; ///< Without quotes, or blanks around it.
  size_t length;         ///< With those, and with the separator or the rest of the line.
  bool isQuoted;
  bool endsRow;
};

/// The cell that `text` starts with, if all of it is there.
std::optional<Cell> firstCell(std::string_view text, char separator);

} // namespace costream::runtime
