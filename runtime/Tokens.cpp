#include "runtime/Tokens.h"

#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>

namespace costream::runtime {
namespace {

template <typename T, typename... Base>
bool parseWhole(std::string_view text, T &number, Base... base) {
  const char *end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number, base...);
  return error == std::errc() && stop == end;
}

/// The spellings that `from_chars` does not take for a `T`: a float that rounds to zero, and an
/// integer written as 0xFF, or as 3.0 or 3e+00 by a tool that holds every number as a float.
template <typename T>
bool parseUnusual(std::string_view text, T &number) {
  if constexpr (std::is_integral_v<T>) {
    if (text.starts_with("0x") || text.starts_with("0X")) {
      std::make_unsigned_t<T> bits = 0;
      const bool parsed = parseWhole(text.substr(2), bits, 16);
      number = static_cast<T>(bits);
      return parsed;
    }
  }
  long double wide = 0;
  if (!parseWhole(text, wide))
    return false;
  const bool fits = std::is_integral_v<T> ? wide == std::trunc(wide) &&
                                                wide >= std::numeric_limits<T>::lowest() &&
                                                wide <= std::numeric_limits<T>::max()
                                          : std::abs(wide) < 1;
  if (fits)
    number = static_cast<T>(wide);
  return fits;
}

int64_t sizeOf(const Field &field) { return field.count * sizeOf(field.type); }

} // namespace

int sizeOf(Scalar type) {
  return withType(type, [](auto zero) { return int{sizeof zero}; });
}

const char *nameOf(Scalar type) {
  constexpr const char *Names[] = {"char",  "unsigned char", "short",     "unsigned short",
                                   "int",   "unsigned int",  "long long", "unsigned long long",
                                   "float", "double"};
  return Names[static_cast<int>(type)];
}

int64_t scalarCount(const Layout &layout) {
  int64_t count = 0;
  for (const Field &field : layout.fields)
    count += field.count;
  return count;
}

int64_t packedSize(const Layout &layout) {
  int64_t size = 0;
  for (const Field &field : layout.fields)
    size += sizeOf(field);
  return size;
}

bool parseNumber(std::string_view text, Scalar type, std::byte *to) {
  if (text.starts_with('+') && !text.starts_with("+-"))
    text.remove_prefix(1);
  return withType(type, [&](auto number) {
    if (!parseWhole(text, number) && !parseUnusual(text, number))
      return false;
    std::memcpy(to, &number, sizeof number);
    return true;
  });
}

size_t parsePrefix(std::string_view text, Scalar type, std::byte *to) {
  return withType(type, [&](auto number) -> size_t {
    const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    std::memcpy(to, &number, sizeof number);
    return error == std::errc() ? stop - text.data() : 0;
  });
}

char *spellNumber(char *text, Scalar type, const std::byte *from) {
  return withType(type, [&](auto number) {
    std::memcpy(&number, from, sizeof number);
    return std::to_chars(text, text + MaxNumberLength, number).ptr;
  });
}

} // namespace costream::runtime
