// Cuts source text into tokens. It works on bytes, so comments and strings may be in any encoding.
#pragma once

#include "ir/Location.h"

#include <string_view>
#include <vector>

namespace costream {

class Diagnostics;

struct Token {
  /// A `Stray` is no error until it reaches the parser: `#if 0` may skip it.
  enum class Kind : uint8_t { Name, Number, Character, String, Punctuator, Stray };

  Kind kind = Kind::Stray;
  bool startsLine = false;
  bool followsSpace = false;
  Location location;
  std::string_view text;

  bool is(std::string_view spelling) const { return text == spelling; }
};

using Tokens = std::vector<Token>;

/// Needs a text that `diags` keeps; the tokens point into it. Keywords come out as names. It stops
/// one token past the limit.
Tokens lex(std::string_view text, Diagnostics &diags);

} // namespace costream
