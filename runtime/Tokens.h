// Tokens as packed bytes and as text.
#pragma once

#include "runtime/Plan.h"

#include <string>
#include <string_view>

namespace costream::runtime {

/// Calls `action` with a zero of the C++ type for `type`.
template <typename Action>
auto withType(Scalar type, Action action) {
  switch (type) {
  case Scalar::I8: return action(int8_t{});
  case Scalar::U8: return action(uint8_t{});
  case Scalar::I16: return action(int16_t{});
  case Scalar::U16: return action(uint16_t{});
  case Scalar::I32: return action(int32_t{});
  case Scalar::U32: return action(uint32_t{});
  case Scalar::I64: return action(int64_t{});
  case Scalar::U64: return action(uint64_t{});
  case Scalar::F32: return action(float{});
  default: return action(double{});
  }
}

int sizeOf(Scalar type);
constexpr bool isFloat(Scalar type) { return type == Scalar::F32 || type == Scalar::F64; }
/// As a program spells it, such as "unsigned short".
const char *nameOf(Scalar type);

int64_t scalarCount(const Layout &layout);
/// The size without padding, as in a raw file.
int64_t packedSize(const Layout &layout);

/// Calls `visit(type, offset)` for each scalar of one token, in order.
template <typename Visitor>
void forEachScalar(const Layout &layout, Visitor visit) {
  for (const Field &field : layout.fields)
    for (int64_t index = 0; index < field.count; ++index)
      visit(field.type, field.offset + index * sizeOf(field.type));
}

/// Stores the number that the whole of `text` spells. Gives false if there is none that fits
/// `type`.
bool parseNumber(std::string_view text, Scalar type, std::byte *to);
/// Quicker, for the plainest spellings: stores the number that starts `text`, and gives its length,
/// or 0.
size_t parsePrefix(std::string_view text, Scalar type, std::byte *to);

constexpr int MaxNumberLength = 24;
/// Writes the shortest text that `parseNumber` turns into the same value, and gives its end.
char *spellNumber(char *text, Scalar type, const std::byte *from);

} // namespace costream::runtime
