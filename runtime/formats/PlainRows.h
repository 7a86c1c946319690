// The quick way through the body of a table: rows that are all alike, on several threads.
#pragma once

#include "runtime/Workers.h"
#include "runtime/formats/Dialect.h"

#include <span>

namespace costream::runtime {

/// Takes only rows that the careful way would read the same, and stops at any other.
class PlainRows {
public:
  struct Count {
    size_t characters = 0;
    int64_t rows = 0;
  };

  /// A row has the dialect's named columns or, if there are none, `tokensPerRow` tokens.
  PlainRows(const Dialect &dialect, const Layout &token, int64_t tokensPerRow);

  /// Reads rows from the start of `text`, as long as their tokens fit in `room`.
  Count read(std::string_view text, std::span<std::byte> room);
  /// The bytes of a row's tokens.
  int64_t rowSize() const { return rowSize_; }

private:
  struct Column {
    Scalar type = Scalar::F32;
    int64_t offset = -1; ///< Negative if it is not read.
  };

  Count readSerially(std::string_view text, std::byte *to, int64_t rows) const;
  /// These give the end of what they read, or null. A line end comes before `end`.
  const char *readRow(const char *text, const char *end, std::byte *to) const;
  const char *readNumber(const char *text, const char *end, Scalar type, std::byte *to) const;
  const char *skipBlanks(const char *text) const;

  const Dialect &dialect_;
  std::vector<Column> columns_;
  int64_t rowSize_;
  Workers workers_;
};

} // namespace costream::runtime
