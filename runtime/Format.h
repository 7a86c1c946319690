// How `print` spells values, for generated programs and the interpreter alike.
#pragma once

#include <bit>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <string>

namespace costream::runtime {

inline void appendSigned(std::string &text, int64_t number) {
  char digits[24];
  text.append(digits, std::to_chars(digits, std::end(digits), number).ptr - digits);
}

inline void appendUnsigned(std::string &text, uint64_t number) {
  char digits[24];
  text.append(digits, std::to_chars(digits, std::end(digits), number).ptr - digits);
}

/// `magnitude` times a million, rounded exactly, with ties to even. Needs a result below 2^63.
inline uint64_t roundToMillionths(double magnitude) {
  const auto bits = std::bit_cast<uint64_t>(magnitude);
  const int shift = 1075 - static_cast<int>(bits >> 52); // It is its significand over 2^shift.
  if (shift > 80)
    return 0;
  const uint64_t implicitBit = uint64_t{1} << 52;
  const __uint128_t scaled = __uint128_t{(bits % implicitBit) | implicitBit} * 1'000'000;
  const __uint128_t half = __uint128_t{1} << (shift - 1);
  return static_cast<uint64_t>((scaled + half - 1 + ((scaled >> shift) & 1)) >> shift);
}

/// As `printf("%f")`, except that a NaN has no sign: devices disagree about it.
inline void appendReal(std::string &text, double number) {
  char digits[320];
  char *end = digits;
  if (std::abs(number) < 1e12) { // Several times faster than the general case.
    const uint64_t millionths = roundToMillionths(std::abs(number));
    if (std::signbit(number))
      *end++ = '-';
    char *point = std::to_chars(end, end + 20, millionths / 1'000'000).ptr;
    end = std::to_chars(point, point + 7, 1'000'000 + millionths % 1'000'000).ptr;
    *point = '.'; // In place of the 1 that kept the leading zeros.
  } else {
    const double shown = std::isnan(number) ? std::abs(number) : number;
    end = std::to_chars(digits, std::end(digits), shown, std::chars_format::fixed, 6).ptr;
  }
  text.append(digits, end - digits);
}

inline void appendString(std::string &text, const char *string) {
  text += string ? string : "(null)";
}

} // namespace costream::runtime
