// Tokens as packed bytes and as text.
#pragma once

#include "runtime/Plan.h"

#include <string>
#include <string_view>

namespace costream::runtime {

int sizeOf(Scalar type);
constexpr bool isFloat(Scalar type) { return type == Scalar::F32 || type == Scalar::F64; }
/// As a program spells it, such as "unsigned short".
const char *nameOf(Scalar type);

int64_t scalarCount(const Layout &layout);
/// The size without padding, as in a raw file.
int64_t packedSize(const Layout &layout);
void pack(const Layout &layout, const std::byte *tokens, std::byte *packed, int64_t count);
void unpack(const Layout &layout, const std::byte *packed, std::byte *tokens, int64_t count);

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
/// Appends the shortest text that `parseNumber` turns into the same value.
void appendNumber(std::string &text, Scalar type, const std::byte *from);

} // namespace costream::runtime
