#include "runtime/formats/Rows.h"

#include "runtime/formats/Formats.h"
#include "runtime/formats/Numerals.h"

#include <algorithm>

namespace costream::runtime {
namespace {

constexpr size_t npos = std::string_view::npos;
constexpr size_t MaxCells = 1 << 16;
/// A first row whose end has not come is judged by this many cells.
constexpr size_t CellsToJudge = 4;

bool isLetter(unsigned char c) { return std::isalpha(c) || c > '~'; }

bool areNumbers(const Cells &cells) {
  return !cells.empty() &&
         std::ranges::all_of(cells, [](auto cell) { return cell.empty() || mayBeNumber(cell); });
}

} // namespace

bool marksGap(std::string_view word) {
  constexpr std::string_view Gaps[] = {"na",   "n/a", "n.a.",    "<na>", "null",
                                       "none", "nil", "missing", "\\n"};
  return std::ranges::count(Gaps, toLower(word)) > 0 || word.starts_with('#') ||
         std::ranges::none_of(word, [](char c) { return isLetter(c) || isDigit(c) || c == '%'; });
}

bool resemblesNumber(std::string_view word) {
  for (size_t index = 1; index < word.size(); ++index)
    if (isDigit(word[index]) && has(word.substr(index - 1, 1), ".,"))
      return true;
  return !std::isalpha(static_cast<unsigned char>(word[0])) && word[0] != '_' &&
         std::ranges::any_of(word, isDigit);
}

bool isHeading(const Cells &cells) {
  bool hasName = false;
  for (const std::string_view cell : cells) {
    if (cell.empty())
      continue;
    if (mayBeNumber(cell) || std::ranges::any_of(cell, [](unsigned char c) { return c < '\t'; }))
      return false;
    hasName |= !marksGap(cell) && !resemblesNumber(cell);
  }
  return hasName;
}

bool isLabel(std::string_view cell) {
  const auto marks =
      std::ranges::count_if(cell, [](char c) { return c == '-' || c == '/' || c == '.'; });
  return !mayBeNumber(cell) && !marksGap(cell) &&
         (std::ranges::none_of(cell, isDigit) || has(cell, ":") ||
          (marks >= 2 && cell.size() >= 8 && isDigit(cell[0])));
}

Cells Row::cells(char separator) const {
  Cells cells;
  for (std::string_view rest = text; cells.size() < MaxCells;) {
    const std::optional<Cell> cell = firstCell(rest, separator);
    if (cell)
      cells.push_back(cell->text);
    if (!cell || cell->endsRow)
      break;
    rest.remove_prefix(cell->length);
  }
  while (!cells.empty() && cells.back().empty())
    cells.pop_back();
  return cells;
}

std::string_view Row::whole() const {
  const std::optional<Cell> cell = firstCell(text, '\n');
  return cell ? cell->text : text;
}

std::optional<char> Row::separator() const {
  for (const char separator : Separators) {
    const std::optional<Cell> first = firstCell(text, separator);
    if (first && (separator == Blanks || !first->endsRow) && areNumbers(cells(separator)))
      return separator;
  }
  return std::nullopt;
}

bool startsWithColumnNumbers(const std::vector<Row> &rows, char separator) {
  if (rows.size() < 2)
    return false;
  size_t column = 0;
  return std::ranges::all_of(rows[0].cells(separator),
                             [&](auto cell) { return cell == std::to_string(column++); }) &&
         std::ranges::all_of(rows[1].cells(separator), [](auto cell) { return has(cell, ".,e"); });
}

size_t findRowEnd(std::string_view text) {
  size_t index = text.find_first_of(text.starts_with('#') ? "\n" : "\"\n");
  for (; index != npos && text[index] == '"'; index = text.find_first_of("\"\n", index + 1))
    if (const size_t close = text.find('"', index + 1);
        close != npos && (index == 0 || has(text.substr(index - 1, 1), ",;\t\"")))
      index = close;
  return index;
}

size_t lengthOfHint(std::string_view text) {
  return text.starts_with("sep=") ? text.find('\n') + 1 : 0;
}

std::vector<Row> rowsOf(std::string_view text) {
  std::vector<Row> rows;
  int64_t line = 1 + (lengthOfHint(text) > 0);
  for (text.remove_prefix(lengthOfHint(text)); !text.empty() && rows.size() < MaxRows;) {
    const Row row{text, line};
    const size_t end = findRowEnd(text);
    if (end == npos) {
      if (const auto separator = row.separator();
          separator && row.cells(*separator).size() >= CellsToJudge)
        rows.push_back(row);
      break;
    }
    if (row.whole().find_first_not_of(" \t,;") != npos || text.starts_with('"'))
      rows.push_back(row);
    line += std::ranges::count(text.substr(0, end + 1), '\n');
    text.remove_prefix(end + 1);
  }
  return rows;
}

} // namespace costream::runtime
