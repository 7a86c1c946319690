#include "runtime/formats/Cells.h"

#include <cctype>

namespace costream::runtime {
namespace {

constexpr size_t npos = std::string_view::npos;

std::string_view trim(std::string_view text) {
  while (!text.empty() && isBlank(text.front()))
    text.remove_prefix(1);
  while (!text.empty() && isBlank(text.back()))
    text.remove_suffix(1);
  return text;
}

/// Whether the '#' that starts `text` starts a comment, and not a spreadsheet's #N/A or #DIV/0!.
bool startsComment(std::string_view text) {
  const auto mayBeCapital = [](unsigned char c) { return std::isupper(c) || c > '~'; };
  return text.size() < 3 || !mayBeCapital(text[1]) || (text[2] >= 'a' && text[2] <= 'z');
}

} // namespace

std::optional<Cell> firstCell(std::string_view text, char separator) {
  size_t start = 0;
  while (start < text.size() && isBlank(text[start]) && (separator != '\t' || text[start] != '\t'))
    ++start;
  size_t end = start;
  if (text.substr(start).starts_with('"')) {
    // A doubled quote closes one piece of the cell and opens the next.
    while (end < text.size() && text[end] == '"') {
      if ((end = text.find('"', end + 1)) == npos)
        return std::nullopt;
      ++end;
    }
  }
  const size_t quoteEnd = end;
  for (; end < text.size(); ++end) {
    const char c = text[end];
    const bool isComment =
        c == '#' && (end == start || isBlank(text[end - 1])) && startsComment(text.substr(end, 3));
    if (c != '\n' && c != separator && !(separator == Blanks && isBlank(c)) && !isComment)
      continue;
    const size_t last = isComment ? text.find('\n', end) : end;
    if (last == npos)
      break;
    const std::string_view cell = trim(text.substr(start, end - start));
    const bool isQuoted = quoteEnd > start && start + cell.size() == quoteEnd;
    return Cell{isQuoted ? trim(cell.substr(1, cell.size() - 2)) : cell, last + 1, isQuoted,
                text[last] == '\n'};
  }
  return std::nullopt;
}

} // namespace costream::runtime
