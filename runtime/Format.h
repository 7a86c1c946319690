// How `print` spells values, for generated programs and the interpreter alike.
#pragma once

#include <charconv>
#include <cmath>
#include <cstdint>
#include <string>

namespace costream::runtime {

inline void appendSigned(std::string &text, int64_t number) {
  char digits[24];
  text.append(digits, std::to_chars(digits, std::end(digits), number).ptr);
}

inline void appendUnsigned(std::string &text, uint64_t number) {
  char digits[24];
  text.append(digits, std::to_chars(digits, std::end(digits), number).ptr);
}

/// As `printf("%f")`, except that a NaN has no sign: devices disagree about it.
inline void appendReal(std::string &text, double number) {
  if (std::isnan(number)) {
    text += "nan";
    return;
  }
  char digits[320];
  text.append(digits,
              std::to_chars(digits, std::end(digits), number, std::chars_format::fixed, 6).ptr);
}

inline void appendString(std::string &text, const char *string) {
  text += string ? string : "(null)";
}

} // namespace costream::runtime
