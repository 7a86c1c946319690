// Scalar types and their values.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace costream {

enum class Scalar : uint8_t { I8, U8, I16, U16, I32, U32, I64, U64, F32, F64 };

constexpr bool isFloat(Scalar type) { return type == Scalar::F32 || type == Scalar::F64; }

constexpr bool isSignedInteger(Scalar type) {
  return type == Scalar::I8 || type == Scalar::I16 || type == Scalar::I32 || type == Scalar::I64;
}

constexpr int sizeOf(Scalar type) {
  switch (type) {
  case Scalar::I8:
  case Scalar::U8: return 1;
  case Scalar::I16:
  case Scalar::U16: return 2;
  case Scalar::I32:
  case Scalar::U32:
  case Scalar::F32: return 4;
  default: return 8;
  }
}

/// The type as a COStream program spells it, such as "unsigned short".
std::string_view nameOf(Scalar type);

/// Memory laid out as C on x86-64 lays it out.
using Bytes = std::vector<std::byte>;

/// One number. Equal values have equal bits, so 0.0 differs from -0.0 and a NaN equals itself.
struct Value {
  Scalar type = Scalar::I32;
  /// An integer extended to 64 bits by its own signedness, or a float's own 32 or 64 bits.
  uint64_t bits = 0;

  /// Converts as a cast from `long long` does.
  static Value ofInteger(Scalar type, int64_t number);
  /// Converts as a cast from `double` does.
  static Value ofReal(Scalar type, double number);
  static Value load(Scalar type, const std::byte *from);

  void store(std::byte *to) const;
  /// Needs an integer type.
  int64_t asInteger() const { return static_cast<int64_t>(bits); }
  double asReal() const;
  bool isZero() const;

  bool operator==(const Value &) const = default;
};

/// The shortest decimal text that reads back as the same value.
std::string toString(Value value);

} // namespace costream
