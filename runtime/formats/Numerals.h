// Numbers as people and spreadsheets write them, such as 1234.5, 1,234.5 and 1.234,5.
#pragma once

#include "runtime/Plan.h"

#include <optional>
#include <string>

namespace costream::runtime {

constexpr std::string_view ByteOrderMark = "\xEF\xBB\xBF";

/// Why text cannot be read further.
struct BadText {
  std::string reason;
  int64_t line = 0; ///< If it is not the one being read.
};

/// The start of `text`, in quotes and fit for a terminal.
std::string quote(std::string_view text);
BadText notNumber(std::string_view text, Scalar type);

/// The number that `text` is with `mark` before its decimals, as `parseNumber` spells it.
std::optional<std::string> plainNumber(std::string_view text, char mark);
/// Whether it is one with either mark.
bool mayBeNumber(std::string_view text);

/// A file has one decimal mark, and most numbers that have decimals show which.
struct Numerals {
  char mark = 0;     ///< If it is known.
  char presumed = 0; ///< How to take the mark in a number such as 1,234, which does not show that.

  /// Takes the mark from `text`, if it is not known yet and `text` shows it.
  void learn(std::string_view text);
  /// Throws `BadText`.
  void parse(std::string_view text, Scalar type, std::byte *to);
};

} // namespace costream::runtime
