#include "runtime/formats/Numerals.h"

#include "runtime/Error.h"
#include "runtime/Tokens.h"

#include <algorithm>

namespace costream::runtime {
namespace {

constexpr size_t MaxLength = 1200; ///< More than the exact expansion of any `double`.
constexpr std::string_view MinusSign = "\u2212";
/// Besides the other mark. The last is the no-break space of Windows-1252.
constexpr std::string_view GroupMarks[] = {"\u00A0", "\u202F", "\u2009", "'", "\u2019", "\xA0"};

bool skip(std::string_view &text, std::string_view prefix) {
  const bool found = text.starts_with(prefix);
  text.remove_prefix(found ? prefix.size() : 0);
  return found;
}

std::string_view takeDigits(std::string_view &text) {
  const std::string_view digits(
      text.begin(), std::ranges::find_if(text, [](char c) { return c < '0' || c > '9'; }));
  text.remove_prefix(digits.size());
  return digits;
}

bool skipGroupMark(std::string_view &text, char decimalMark) {
  if (text.empty() || text[0] == decimalMark)
    return false;
  return skip(text, decimalMark == '.' ? "," : ".") ||
         std::ranges::any_of(GroupMarks, [&](std::string_view mark) { return skip(text, mark); });
}

/// East Asian keyboards type digits and punctuation in forms of their own, from U+FF01 on.
std::string narrow(std::string_view text) {
  std::string ascii;
  while (!text.empty()) {
    const bool isWide = text.size() > 2 && skip(text, "\xEF\xBC");
    ascii += char(isWide ? (text[0] & 0x3F) + ' ' : text[0]);
    text.remove_prefix(1);
  }
  return ascii;
}

/// Fails only where the marks are out of place.
std::optional<std::string> respell(std::string_view text, char mark) {
  if (text.size() > MaxLength)
    return std::nullopt;
  std::string narrowed;
  if (text.find('\xEF') != std::string_view::npos)
    text = narrowed = narrow(text);
  skip(text, ByteOrderMark); // As where two files were joined.
  std::string plain = skip(text, "-") || skip(text, MinusSign) ? "-" : skip(text, "+") ? "+" : "";
  const std::string_view first = takeDigits(text);
  plain += first;
  while (skipGroupMark(text, mark)) {
    const std::string_view group = takeDigits(text);
    if (first.empty() || first.size() > 3 || first[0] == '0' || group.size() != 3)
      return std::nullopt;
    plain += group;
  }
  if (skip(text, {&mark, 1}))
    plain += '.';
  return plain += text;
}

} // namespace

std::string quote(std::string_view text) {
  constexpr size_t Shown = 40;
  std::string start(text.substr(0, Shown));
  std::ranges::replace_if(
      start, [](unsigned char c) { return std::iscntrl(c); }, '?');
  return concat("'", start, text.size() > Shown ? "...'" : "'");
}

BadText notNumber(std::string_view text, Scalar type) {
  if (std::ranges::any_of(text, [](unsigned char c) { return c < '\t'; }))
    return {"this is not plain text; save it as UTF-8, or give --in-format=bin for raw data"};
  return {concat(quote(text), " is not a number of type ", nameOf(type),
                 "; write plain numbers such as ", isFloat(type) ? "-1234.5" : "123")};
}

std::optional<std::string> plainNumber(std::string_view text, char mark) {
  std::optional<std::string> plain = respell(text, mark);
  std::byte scratch[sizeof(double)];
  if (plain &&
      (parseNumber(*plain, Scalar::F64, scratch) || parseNumber(*plain, Scalar::U64, scratch)))
    return plain;
  return std::nullopt;
}

bool mayBeNumber(std::string_view text) { return plainNumber(text, '.') || plainNumber(text, ','); }

void Numerals::learn(std::string_view text) {
  if (mark)
    return;
  const bool withPoint = plainNumber(text, '.').has_value();
  if (withPoint != plainNumber(text, ',').has_value())
    mark = withPoint ? '.' : ',';
}

void Numerals::parse(std::string_view text, Scalar type, std::byte *to) {
  if ((mark == '.' || text.find('.') == std::string_view::npos) && parseNumber(text, type, to))
    return;
  learn(text);
  if (!mark && plainNumber(text, '.') != plainNumber(text, ',')) {
    if (!presumed || text.find(presumed) == std::string_view::npos)
      throw BadText{concat(
          quote(text), " may have decimals or thousands; give --decimal=point or --decimal=comma")};
    mark = presumed;
  }
  const std::optional<std::string> plain = respell(text, mark ? mark : '.');
  if (plain && parseNumber(*plain, type, to))
    return;
  if (mark && mayBeNumber(text) && !plainNumber(text, mark))
    throw BadText{concat(quote(text), " does not fit a file whose decimals follow a ",
                         mark == '.' ? "point" : "comma",
                         "; use one decimal mark, and one kind of separator")};
  throw notNumber(text, type);
}

} // namespace costream::runtime
