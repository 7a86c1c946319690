#include "runtime/formats/PlainRows.h"

#include "runtime/Tokens.h"

#include <algorithm>

namespace costream::runtime {
namespace {

constexpr size_t PieceSize = 1 << 15;

/// Takes whole lines of about `PieceSize` from `text`.
std::string_view takePiece(std::string_view &text) {
  const std::string_view piece = text.substr(0, text.substr(0, PieceSize).rfind('\n') + 1);
  text.remove_prefix(piece.size());
  return piece;
}

} // namespace

PlainRows::PlainRows(const Dialect &dialect, const Layout &token, int64_t tokensPerRow)
    : dialect_(dialect), columns_(dialect.headingColumns), rowSize_(tokensPerRow * token.size) {
  auto named = dialect.columns.begin();
  for (int64_t start = 0; start < rowSize_; start += token.size)
    forEachScalar(token, [&](Scalar type, int64_t offset) {
      (dialect.columns.empty() ? columns_.emplace_back() : columns_[*named++]) = {type,
                                                                                  start + offset};
    });
}

PlainRows::Count PlainRows::read(std::string_view text, std::span<std::byte> room) {
  const int64_t mostRows = std::ssize(room) / rowSize_;
  // Where plain rows are rare, the first piece shows that before the threads waste their work.
  const std::string_view first = takePiece(text);
  Count total = readSerially(first, room.data(), mostRows);
  if (total.characters < first.size())
    return total;

  struct Piece {
    std::string_view text;
    int64_t firstRow;
    Count read;
  };
  std::vector<Piece> pieces;
  for (int64_t row = total.rows; row < mostRows;) {
    const std::string_view piece = takePiece(text);
    if (piece.empty())
      break;
    pieces.push_back({piece, row});
    row += std::ranges::count(piece, '\n');
  }
  workers_.share(std::ssize(pieces), 1, [&](int64_t begin, int64_t end) {
    for (Piece &piece : std::span(pieces).subspan(begin, end - begin))
      piece.read =
          readSerially(piece.text, &room[piece.firstRow * rowSize_], mostRows - piece.firstRow);
  });
  for (const Piece &piece : pieces) {
    total.characters += piece.read.characters;
    total.rows += piece.read.rows;
    if (piece.read.characters < piece.text.size())
      break;
  }
  return total;
}

PlainRows::Count PlainRows::readSerially(std::string_view text, std::byte *to, int64_t rows) const {
  Count count;
  for (; count.rows < rows && count.characters < text.size(); ++count.rows, to += rowSize_) {
    const char *next = readRow(&text[count.characters], text.data() + text.size(), to);
    if (!next)
      break;
    count.characters = next - text.data();
  }
  return count;
}

const char *PlainRows::readRow(const char *text, const char *end, std::byte *to) const {
  const char separator = dialect_.separator;
  for (const Column &column : columns_) {
    text = skipBlanks(text);
    const bool isQuoted = *text == '"';
    if (column.offset >= 0) {
      text = readNumber(text + isQuoted, end, column.type, to + column.offset);
      if (!text || (isQuoted && *text++ != '"'))
        return nullptr;
    } else {
      const char *label = text;
      while (*text != separator && *text != '\n' && *text != '\t' && *text != '"' && *text != '#')
        ++text;
      if (text == label)
        return nullptr;
    }
    if (*text == separator || (separator == Blanks && *text == '\t'))
      ++text;
    else if (*text != '\n')
      return nullptr;
  }
  text = skipBlanks(text);
  return *text == '\n' ? text + 1 : nullptr;
}

const char *PlainRows::readNumber(const char *text, const char *end, Scalar type,
                                  std::byte *to) const {
  const char mark = dialect_.numerals.mark;
  std::string_view number(text, end);
  char respelled[2 * MaxNumberLength];
  if (mark == ',' && dialect_.separator != ',') {
    size_t size = 0;
    for (; size < sizeof respelled && text[size] > '"' && text[size] != ';' && text[size] != '.';
         ++size)
      respelled[size] = text[size] == ',' ? '.' : text[size];
    number = {respelled, size};
  }
  const size_t length = parsePrefix(number, type, to);
  if (length == 0 || (mark != '.' && std::find(text, text + length, '.') != text + length))
    return nullptr;
  return text + length;
}

const char *PlainRows::skipBlanks(const char *text) const {
  while (*text == ' ' || (*text == '\t' && dialect_.separator == Blanks))
    ++text;
  return text;
}

} // namespace costream::runtime
