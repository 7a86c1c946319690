// Lays out generated text.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace costream {

/// `lines`, each of which ends in a newline, moved two columns to the right.
inline std::string indented(std::string_view lines) {
  std::string text;
  bool startsLine = true;
  for (const char c : lines) {
    if (startsLine && c != '\n')
      text += "  ";
    text += c;
    startsLine = c == '\n';
  }
  return text;
}

/// `lines` between braces, with no newline after them.
inline std::string braced(std::string_view lines) { return "{\n" + indented(lines) + "}"; }

/// "1 phase" or "2 phases".
inline std::string counted(int64_t count, std::string_view noun) {
  return std::to_string(count).append(" ").append(noun).append(count == 1 ? "" : "s");
}

} // namespace costream
