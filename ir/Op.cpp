#include "ir/Op.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cassert>
#include <cmath>
#include <limits>
#include <type_traits>
#include <utility>

namespace costream {
namespace {

template <typename T>
T fromBits(uint64_t bits) {
  if constexpr (std::is_same_v<T, float>)
    return std::bit_cast<float>(static_cast<uint32_t>(bits));
  else if constexpr (std::is_same_v<T, double>)
    return std::bit_cast<double>(bits);
  else
    return static_cast<T>(bits);
}

template <typename T>
uint64_t toBits(T number) {
  if constexpr (std::is_same_v<T, float>)
    return std::bit_cast<uint32_t>(number);
  else if constexpr (std::is_same_v<T, double>)
    return std::bit_cast<uint64_t>(number);
  else
    return static_cast<uint64_t>(number);
}

/// The `Computation` of a lambda that takes one, two or three `T`s.
template <typename T, typename Lambda>
Computation lift(Lambda) {
  return [](uint64_t a, [[maybe_unused]] uint64_t b, [[maybe_unused]] uint64_t c) {
    if constexpr (std::is_invocable_v<Lambda, T>)
      return toBits(Lambda{}(fromBits<T>(a)));
    else if constexpr (std::is_invocable_v<Lambda, T, T>)
      return toBits(Lambda{}(fromBits<T>(a), fromBits<T>(b)));
    else
      return toBits(Lambda{}(fromBits<T>(a), fromBits<T>(b), fromBits<T>(c)));
  };
}

/// Calls `use` with a zero of the C++ type that stands for `type`.
template <typename Use>
Computation withType(Scalar type, Use use) {
  switch (type) {
  case Scalar::I8: return use(int8_t{});
  case Scalar::U8: return use(uint8_t{});
  case Scalar::I16: return use(int16_t{});
  case Scalar::U16: return use(uint16_t{});
  case Scalar::I32: return use(int32_t{});
  case Scalar::U32: return use(uint32_t{});
  case Scalar::I64: return use(int64_t{});
  case Scalar::U64: return use(uint64_t{});
  case Scalar::F32: return use(float{});
  case Scalar::F64: return use(double{});
  }
  return nullptr;
}

template <typename To, typename From>
To convert(From number) {
  if constexpr (std::is_floating_point_v<To> || std::is_integral_v<From>) {
    return static_cast<To>(number);
  } else if constexpr (sizeof(To) < sizeof(int32_t)) {
    return static_cast<To>(convert<int32_t>(number));
  } else {
    using Limits = std::numeric_limits<To>;
    if (std::isnan(number))
      return 0;
    if (number <= static_cast<From>(Limits::min()))
      return Limits::min();
    // The limit may round up, to the first value that does not fit.
    return number >= static_cast<From>(Limits::max()) ? Limits::max() : static_cast<To>(number);
  }
}

Computation conversion(Scalar to, Scalar from) {
  return withType(to, [from]<typename To>(To) {
    return withType(from, []<typename From>(From) {
      return lift<From>([](From a) { return convert<To>(a); });
    });
  });
}

template <typename T>
Computation comparison(Op op) {
  switch (op) {
  case Op::Equal: return lift<T>([](T a, T b) { return a == b; });
  case Op::NotEqual: return lift<T>([](T a, T b) { return a != b; });
  case Op::Less: return lift<T>([](T a, T b) { return a < b; });
  case Op::LessEqual: return lift<T>([](T a, T b) { return a <= b; });
  case Op::Greater: return lift<T>([](T a, T b) { return a > b; });
  case Op::GreaterEqual: return lift<T>([](T a, T b) { return a >= b; });
  default: return nullptr;
  }
}

template <typename T>
Computation integerComputation(Op op) {
  using U = std::make_unsigned_t<T>; // Its arithmetic wraps.
  constexpr bool isSigned = std::is_signed_v<T>;
  constexpr U shiftMask = 8 * sizeof(T) - 1;
  switch (op) {
  case Op::Negate: return lift<T>([](T a) { return T(-U(a)); });
  case Op::Add: return lift<T>([](T a, T b) { return T(U(a) + U(b)); });
  case Op::Subtract: return lift<T>([](T a, T b) { return T(U(a) - U(b)); });
  case Op::Multiply: return lift<T>([](T a, T b) { return T(U(a) * U(b)); });
  case Op::Divide:
    return lift<T>([](T a, T b) { return isSigned && b == T(-1) ? T(-U(a)) : a / b; });
  case Op::Remainder: return lift<T>([](T a, T b) { return isSigned && b == T(-1) ? 0 : a % b; });
  case Op::Abs: return lift<T>([](T a) { return std::cmp_less(a, 0) ? T(-U(a)) : a; });
  case Op::Min: return lift<T>([](T a, T b) { return std::min(a, b); });
  case Op::Max: return lift<T>([](T a, T b) { return std::max(a, b); });
  case Op::Complement: return lift<T>([](T a) { return ~a; });
  case Op::And: return lift<T>([](T a, T b) { return a & b; });
  case Op::Or: return lift<T>([](T a, T b) { return a | b; });
  case Op::Xor: return lift<T>([](T a, T b) { return a ^ b; });
  case Op::ShiftLeft: return lift<T>([](T a, T b) { return T(U(a) << (U(b) & shiftMask)); });
  case Op::ShiftRight: return lift<T>([](T a, T b) { return a >> (U(b) & shiftMask); });
  default: return comparison<T>(op);
  }
}

template <typename T>
Computation floatComputation(Op op) {
  switch (op) {
  case Op::Negate: return lift<T>([](T a) { return -a; });
  case Op::Add: return lift<T>([](T a, T b) { return a + b; });
  case Op::Subtract: return lift<T>([](T a, T b) { return a - b; });
  case Op::Multiply: return lift<T>([](T a, T b) { return a * b; });
  case Op::Divide: return lift<T>([](T a, T b) { return a / b; });
  case Op::Abs: return lift<T>([](T a) { return std::fabs(a); });
  case Op::Remainder: return lift<T>([](T a, T b) { return std::fmod(a, b); });
  // Of two zeros, the library may give either.
  case Op::Min: return lift<T>([](T a, T b) { return std::isnan(a) || b < a ? b : a; });
  case Op::Max: return lift<T>([](T a, T b) { return std::isnan(a) || b > a ? b : a; });
  case Op::Fma: return lift<T>([](T a, T b, T c) { return std::fma(a, b, c); });
  case Op::CopySign: return lift<T>([](T a, T b) { return std::copysign(a, b); });
  case Op::Atan2: return lift<T>([](T a, T b) { return std::atan2(a, b); });
  case Op::Pow: return lift<T>([](T a, T b) { return std::pow(a, b); });
  case Op::Hypot: return lift<T>([](T a, T b) { return std::hypot(a, b); });
  case Op::Sqrt: return lift<T>([](T a) { return std::sqrt(a); });
  case Op::Floor: return lift<T>([](T a) { return std::floor(a); });
  case Op::Ceil: return lift<T>([](T a) { return std::ceil(a); });
  case Op::Round: return lift<T>([](T a) { return std::round(a); });
  case Op::Trunc: return lift<T>([](T a) { return std::trunc(a); });
  case Op::Rint: return lift<T>([](T a) { return std::rint(a); });
  case Op::Sin: return lift<T>([](T a) { return std::sin(a); });
  case Op::Cos: return lift<T>([](T a) { return std::cos(a); });
  case Op::Tan: return lift<T>([](T a) { return std::tan(a); });
  case Op::Asin: return lift<T>([](T a) { return std::asin(a); });
  case Op::Acos: return lift<T>([](T a) { return std::acos(a); });
  case Op::Atan: return lift<T>([](T a) { return std::atan(a); });
  case Op::Sinh: return lift<T>([](T a) { return std::sinh(a); });
  case Op::Cosh: return lift<T>([](T a) { return std::cosh(a); });
  case Op::Tanh: return lift<T>([](T a) { return std::tanh(a); });
  case Op::Asinh: return lift<T>([](T a) { return std::asinh(a); });
  case Op::Acosh: return lift<T>([](T a) { return std::acosh(a); });
  case Op::Atanh: return lift<T>([](T a) { return std::atanh(a); });
  case Op::Exp: return lift<T>([](T a) { return std::exp(a); });
  case Op::Exp2: return lift<T>([](T a) { return std::exp2(a); });
  case Op::Expm1: return lift<T>([](T a) { return std::expm1(a); });
  case Op::Log: return lift<T>([](T a) { return std::log(a); });
  case Op::Log2: return lift<T>([](T a) { return std::log2(a); });
  case Op::Log10: return lift<T>([](T a) { return std::log10(a); });
  case Op::Log1p: return lift<T>([](T a) { return std::log1p(a); });
  case Op::Cbrt: return lift<T>([](T a) { return std::cbrt(a); });
  case Op::Erf: return lift<T>([](T a) { return std::erf(a); });
  case Op::Erfc: return lift<T>([](T a) { return std::erfc(a); });
  default: return comparison<T>(op);
  }
}

struct Description {
  std::string_view spelling;
  int arity;
};

// In the order of `Op`.
// clang-format off
constexpr Description descriptions[] = {
    {"convert", 1}, {"?:", 3},
    {"-", 1}, {"+", 2}, {"-", 2}, {"*", 2}, {"/", 2}, {"fabs", 1},
    {"%", 2}, {"fmin", 2}, {"fmax", 2},
    {"~", 1}, {"&", 2}, {"|", 2}, {"^", 2}, {"<<", 2}, {">>", 2},
    {"==", 2}, {"!=", 2}, {"<", 2}, {"<=", 2}, {">", 2}, {">=", 2},
    {"fma", 3}, {"sqrt", 1}, {"floor", 1}, {"ceil", 1}, {"round", 1}, {"trunc", 1}, {"rint", 1},
    {"copysign", 2},
    {"sin", 1}, {"cos", 1}, {"tan", 1}, {"asin", 1}, {"acos", 1}, {"atan", 1}, {"atan2", 2},
    {"sinh", 1}, {"cosh", 1}, {"tanh", 1}, {"asinh", 1}, {"acosh", 1}, {"atanh", 1},
    {"exp", 1}, {"exp2", 1}, {"expm1", 1}, {"log", 1}, {"log2", 1}, {"log10", 1}, {"log1p", 1},
    {"pow", 2}, {"cbrt", 1}, {"hypot", 2}, {"erf", 1}, {"erfc", 1},
};
// clang-format on
static_assert(std::size(descriptions) == static_cast<size_t>(Op::Erfc) + 1);

} // namespace

int arityOf(Op op) { return descriptions[static_cast<size_t>(op)].arity; }

std::string_view spellingOf(Op op) { return descriptions[static_cast<size_t>(op)].spelling; }

Computation computationOf(Op op, Scalar type, Scalar operandType) {
  if (op == Op::Convert)
    return conversion(type, operandType);
  if (op == Op::Select)
    return [](uint64_t condition, uint64_t a, uint64_t b) { return condition != 0 ? a : b; };
  switch (operandType) {
  case Scalar::I32: return integerComputation<int32_t>(op);
  case Scalar::U32: return integerComputation<uint32_t>(op);
  case Scalar::I64: return integerComputation<int64_t>(op);
  case Scalar::U64: return integerComputation<uint64_t>(op);
  case Scalar::F32: return floatComputation<float>(op);
  case Scalar::F64: return floatComputation<double>(op);
  default: return nullptr;
  }
}

std::optional<Value> apply(Op op, Scalar type, std::span<const Value> operands) {
  assert(std::ssize(operands) == arityOf(op));
  if (canFault(op, type) && operands[1].isZero())
    return std::nullopt;
  std::array<uint64_t, 3> bits{};
  for (size_t i = 0; i < operands.size(); ++i)
    bits[i] = operands[i].bits;
  Computation compute = computationOf(op, type, operands.back().type);
  assert(compute && "the operation is not defined for this type");
  return Value{type, compute(bits[0], bits[1], bits[2])};
}

} // namespace costream
