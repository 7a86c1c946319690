#include "runtime/Json.h"

#include <cstdio>

namespace costream::runtime {

std::string jsonString(std::string_view text) {
  std::string quoted = "\"";
  for (const unsigned char c : text) {
    // Escaping bytes above ASCII too keeps the JSON valid whatever the source's encoding.
    if (c < ' ' || c > '~' || c == '"' || c == '\\') {
      char escape[8];
      std::snprintf(escape, sizeof escape, "\\u%04x", c);
      quoted += escape;
    } else {
      quoted += static_cast<char>(c);
    }
  }
  return quoted + '"';
}

std::string jsonNumber(double number) {
  char text[32];
  std::snprintf(text, sizeof text, "%.12g", number);
  return text;
}

} // namespace costream::runtime
