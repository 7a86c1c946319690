// The first rows of a table, before its separator is known, and what their words look like.
#pragma once

#include "runtime/formats/Cells.h"

#include <cstdint>
#include <vector>

namespace costream::runtime {

using Cells = std::vector<std::string_view>;

/// A comma in a file that has one of the first two is inside a number.
constexpr char Separators[] = {';', '\t', ',', Blanks};
constexpr size_t MaxRows = 500;

inline bool isDigit(char c) { return c >= '0' && c <= '9'; }
inline bool has(std::string_view text, std::string_view any) {
  return text.find_first_of(any) != std::string_view::npos;
}

/// Whether a word that is no number is how some tool marks a missing one.
bool marksGap(std::string_view word);
/// Whether a word may be a mistyped number, such as O.5 or 12V.
bool resemblesNumber(std::string_view word);
/// Whether a cell is a word, a date or a time, which no one would take for a number of the table.
bool isLabel(std::string_view cell);
bool isHeading(const Cells &cells);

struct Row {
  std::string_view text; ///< From its start to the end of all that is known.
  int64_t line;

  /// As far as they are known, and without the empty ones at the end.
  Cells cells(char separator) const;
  /// The row as one cell.
  std::string_view whole() const;
  /// What makes numbers of it, if anything does.
  std::optional<char> separator() const;
};

/// The first rows that hold anything, up to `MaxRows`.
std::vector<Row> rowsOf(std::string_view text);
/// The first line end that is not in quotes.
size_t findRowEnd(std::string_view text);
/// Of a first line such as "sep=;", which is advice to Excel.
size_t lengthOfHint(std::string_view text);

/// Whether 0, 1, ... stands above fractions, as where pandas saves columns that have no names.
bool startsWithColumnNumbers(const std::vector<Row> &rows, char separator);

} // namespace costream::runtime
