// The operations on scalars, and the one definition of what each computes.
#pragma once

#include "ir/Value.h"

#include <optional>
#include <span>

namespace costream {

/// Operands share one type of at least 32 bits, which is also the result's type, except where a
/// comment says otherwise. Signed integers wrap and shift counts are masked.
// clang-format off
enum class Op : uint8_t {
  /// Any type to any type. A float saturates to an integer of 32 or 64 bits (NaN gives 0), and
  /// reaches a narrower one by way of `int`.
  Convert,
  /// `a ? b : c`, where `a` is an `int`; `b` and `c` may be narrow.
  Select,
  Negate, Add, Subtract, Multiply, Divide, Abs,
  /// For floats these are `fmod`, `fmin` and `fmax`.
  Remainder, Min, Max,
  // Integers only.
  Complement, And, Or, Xor, ShiftLeft, ShiftRight,
  // These give the `int` 0 or 1.
  Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual,
  // Floats only, and correctly rounded.
  Fma, Sqrt, Floor, Ceil, Round, Trunc, Rint, CopySign,
  // Floats only. The last bits depend on the target's math library.
  Sin, Cos, Tan, Asin, Acos, Atan, Atan2, Sinh, Cosh, Tanh, Asinh, Acosh, Atanh,
  Exp, Exp2, Expm1, Log, Log2, Log10, Log1p, Pow, Cbrt, Hypot, Erf, Erfc,
};
// clang-format on

constexpr bool isComparison(Op op) { return op >= Op::Equal && op <= Op::GreaterEqual; }
constexpr bool isLibraryFunction(Op op) { return op >= Op::Sin; }

int arityOf(Op op);

/// C's symbol for `op` ("<<"), or else the name of its `double` function ("fmin").
std::string_view spellingOf(Op op);

/// Maps the `Value::bits` of up to three operands to those of the result.
using Computation = uint64_t (*)(uint64_t, uint64_t, uint64_t);

/// `operandType` is the type of the last operand. Null if `op` is not defined for it.
Computation computationOf(Op op, Scalar type, Scalar operandType);

/// True for an integer division or remainder, whose `Computation` needs a divisor other than zero.
constexpr bool canFault(Op op, Scalar type) {
  return (op == Op::Divide || op == Op::Remainder) && !isFloat(type);
}

/// The result of type `type`, or nothing for an integer division by zero.
std::optional<Value> apply(Op op, Scalar type, std::span<const Value> operands);

} // namespace costream
