#include "ir/Value.h"

#include "ir/Op.h"

#include <fmt/core.h>

#include <bit>
#include <cstring>

namespace costream {
namespace {

static_assert(std::endian::native == std::endian::little, "a value's low bytes come first");

Value converted(Scalar type, Value value) {
  return {type, computationOf(Op::Convert, type, value.type)(value.bits, 0, 0)};
}

} // namespace

std::string_view nameOf(Scalar type) {
  constexpr std::string_view names[] = {"char",  "unsigned char", "short",     "unsigned short",
                                        "int",   "unsigned int",  "long long", "unsigned long long",
                                        "float", "double"};
  return names[static_cast<size_t>(type)];
}

Value Value::ofInteger(Scalar type, int64_t number) {
  return converted(type, {Scalar::I64, static_cast<uint64_t>(number)});
}

Value Value::ofReal(Scalar type, double number) {
  return converted(type, {Scalar::F64, std::bit_cast<uint64_t>(number)});
}

Value Value::load(Scalar type, const std::byte *from) {
  Value value{type};
  std::memcpy(&value.bits, from, sizeOf(type));
  return isSignedInteger(type) ? ofInteger(type, value.asInteger()) : value;
}

void Value::store(std::byte *to) const { std::memcpy(to, &bits, sizeOf(type)); }

double Value::asReal() const { return std::bit_cast<double>(converted(Scalar::F64, *this).bits); }

bool Value::isZero() const { return isFloat(type) ? asReal() == 0 : bits == 0; }

std::string toString(Value value) {
  if (value.type == Scalar::F32)
    return fmt::format("{}", static_cast<float>(value.asReal()));
  if (value.type == Scalar::F64)
    return fmt::format("{}", value.asReal());
  return isSignedInteger(value.type) ? std::to_string(value.asInteger())
                                     : std::to_string(value.bits);
}

} // namespace costream
