// `apply` against this C++ compiler's own arithmetic, and by hand where C++ leaves it undefined.

#include "ir/Op.h"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <random>

namespace costream {
namespace {

using Wide = __int128;

template <typename T>
constexpr Scalar scalarOf() {
  if (std::is_floating_point_v<T>)
    return sizeof(T) == 4 ? Scalar::F32 : Scalar::F64;
  return static_cast<Scalar>(2 * std::countr_zero(sizeof(T)) + std::is_unsigned_v<T>);
}

template <typename T>
Value valueOf(T number) {
  return Value::load(scalarOf<T>(), reinterpret_cast<const std::byte *>(&number));
}

/// Any bits; small numbers; and the ends of the range.
template <typename T>
T draw(std::mt19937_64 &random) {
  using Limits = std::numeric_limits<T>;
  const T edges[] = {T(0), T(1), T(-1), Limits::lowest(), Limits::max(), Limits::infinity()};
  uint64_t bits = random();
  T any;
  std::memcpy(&any, &bits, sizeof any);
  switch (random() % 3) {
  case 0: return any;
  case 1: return T(T(int(random() % 2001) - 1000) / T(8));
  default: return edges[random() % std::size(edges)];
  }
}

void expectValue(Op op, Value expected, std::vector<Value> operands) {
  std::optional<Value> actual = apply(op, expected.type, operands);
  ASSERT_TRUE(actual);
  if (isFloat(expected.type) && std::isnan(expected.asReal()) && std::isnan(actual->asReal()))
    return;
  EXPECT_TRUE(*actual == expected)
      << spellingOf(op) << " on " << nameOf(operands.back().type) << " "
      << toString(operands.front()) << " and " << toString(operands.back()) << " gives "
      << toString(*actual) << ", not " << toString(expected);
}

template <typename Result, typename... Operands>
void expect(Op op, Result expected, Operands... operands) {
  expectValue(op, valueOf(expected), {valueOf(operands)...});
}

template <typename T>
void expectComparisons(T a, T b) {
  expect(Op::Equal, int(a == b), a, b);
  expect(Op::NotEqual, int(a != b), a, b);
  expect(Op::Less, int(a < b), a, b);
  expect(Op::LessEqual, int(a <= b), a, b);
  expect(Op::Greater, int(a > b), a, b);
  expect(Op::GreaterEqual, int(a >= b), a, b);
}

template <typename T>
void checkIntegers() {
  std::mt19937_64 random(1);
  for (int round = 0; round < 500; ++round) {
    T a = draw<T>(random);
    T b = draw<T>(random);
    T product;
    __builtin_mul_overflow(a, b, &product);
    int shift = int(b & (8 * sizeof(T) - 1));
    expect(Op::Negate, T(-Wide(a)), a);
    expect(Op::Abs, T(Wide(a) < 0 ? -Wide(a) : a), a);
    expect(Op::Add, T(Wide(a) + b), a, b);
    expect(Op::Subtract, T(Wide(a) - b), a, b);
    expect(Op::Multiply, product, a, b);
    expect(Op::Min, a < b ? a : b, a, b);
    expect(Op::Max, a < b ? b : a, a, b);
    expect(Op::Complement, T(~a), a);
    expect(Op::And, T(a & b), a, b);
    expect(Op::Or, T(a | b), a, b);
    expect(Op::Xor, T(a ^ b), a, b);
    expect(Op::ShiftLeft, T(Wide(a) << shift), a, b);
    expect(Op::ShiftRight, T(Wide(a) >> shift), a, b);
    expectComparisons(a, b);
    if (b != 0) {
      expect(Op::Divide, T(Wide(a) / b), a, b);
      expect(Op::Remainder, T(Wide(a) % b), a, b);
    }
  }
}

template <typename T>
void checkFloats() {
  const std::pair<Op, T (*)(T)> unary[] = {
      {Op::Abs, std::fabs},    {Op::Sqrt, std::sqrt},   {Op::Floor, std::floor},
      {Op::Ceil, std::ceil},   {Op::Round, std::round}, {Op::Trunc, std::trunc},
      {Op::Rint, std::rint},   {Op::Sin, std::sin},     {Op::Cos, std::cos},
      {Op::Tan, std::tan},     {Op::Asin, std::asin},   {Op::Acos, std::acos},
      {Op::Atan, std::atan},   {Op::Sinh, std::sinh},   {Op::Cosh, std::cosh},
      {Op::Tanh, std::tanh},   {Op::Asinh, std::asinh}, {Op::Acosh, std::acosh},
      {Op::Atanh, std::atanh}, {Op::Exp, std::exp},     {Op::Exp2, std::exp2},
      {Op::Expm1, std::expm1}, {Op::Log, std::log},     {Op::Log2, std::log2},
      {Op::Log10, std::log10}, {Op::Log1p, std::log1p}, {Op::Cbrt, std::cbrt},
      {Op::Erf, std::erf},     {Op::Erfc, std::erfc}};
  const std::pair<Op, T (*)(T, T)> binary[] = {
      {Op::Remainder, std::fmod},    {Op::Min, std::fmin},    {Op::Max, std::fmax},
      {Op::CopySign, std::copysign}, {Op::Atan2, std::atan2}, {Op::Pow, std::pow},
      {Op::Hypot, std::hypot}};
  std::mt19937_64 random(2);
  for (int round = 0; round < 500; ++round) {
    T a = draw<T>(random);
    T b = draw<T>(random);
    T c = draw<T>(random);
    expect(Op::Negate, -a, a);
    expect(Op::Add, a + b, a, b);
    expect(Op::Subtract, a - b, a, b);
    expect(Op::Multiply, a * b, a, b);
    expect(Op::Divide, a / b, a, b);
    expect(Op::Fma, std::fma(a, b, c), a, b, c);
    expectComparisons(a, b);
    for (auto [op, function] : unary)
      expect(op, function(a), a);
    for (auto [op, function] : binary)
      expect(op, function(a, b), a, b);
  }
}

template <typename From, typename... To>
void checkConversionsFrom() {
  std::mt19937_64 random(3);
  for (int round = 0; round < 200; ++round) {
    From number = draw<From>(random);
    auto check = [&]<typename T>(T) {
      auto exact = static_cast<long double>(number);
      using Limits = std::numeric_limits<T>;
      if (std::is_integral_v<From> || std::is_floating_point_v<T> ||
          (exact >= Limits::min() && exact <= Limits::max()))
        expect(Op::Convert, static_cast<T>(number), number);
    };
    (check(To{}), ...);
  }
}

template <typename... Types>
void checkConversions() {
  (checkConversionsFrom<Types, Types...>(), ...);
}

TEST(Op, IntegersAgreeWithWiderArithmetic) {
  checkIntegers<int32_t>();
  checkIntegers<uint32_t>();
  checkIntegers<int64_t>();
  checkIntegers<uint64_t>();
}

TEST(Op, FloatsAgreeWithCpp) {
  checkFloats<float>();
  checkFloats<double>();
}

TEST(Op, ConversionsInRangeAgreeWithCpp) {
  checkConversions<int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t, float,
                   double>();
}

TEST(Op, FloatsSaturateToIntegers) {
  expect(Op::Convert, INT32_MAX, 2147483648.0f);
  expect(Op::Convert, INT32_MIN, -1e300);
  expect(Op::Convert, INT64_MAX, 0x1p63);
  expect(Op::Convert, UINT64_MAX, 0x1p64);
  expect(Op::Convert, 0u, -1.5);
  expect(Op::Convert, 0, std::nan(""));
}

TEST(Op, NarrowIntegersWrapAfterSaturatingToInt) {
  expect(Op::Convert, uint8_t{44}, 300.0);
  expect(Op::Convert, int16_t{-1}, 1e20);
}

TEST(Op, IntegerDivisionByZeroHasNoValue) {
  const Value operands[] = {valueOf(1), valueOf(0)};
  EXPECT_FALSE(apply(Op::Divide, Scalar::I32, operands));
  EXPECT_FALSE(apply(Op::Remainder, Scalar::I32, operands));
}

TEST(Value, PrintsTheShortestTextThatReadsBack) {
  EXPECT_EQ(toString(valueOf(0.1f)), "0.1");
  EXPECT_EQ(toString(valueOf(double(0.1f))), "0.10000000149011612");
  EXPECT_EQ(toString(valueOf(UINT64_MAX)), "18446744073709551615");
  EXPECT_EQ(toString(valueOf(int8_t{-3})), "-3");
}

} // namespace
} // namespace costream
