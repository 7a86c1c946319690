// The vector arithmetic of native kernels, in the extensions that GCC and Clang share.
//
// One program may include this in files built for different instructions. So nothing here has
// external linkage, and the linker cannot give one file's code to another.
#pragma once

#include "runtime/HostOperator.h"

namespace costream::runtime {
namespace { // NOLINT(google-build-namespaces)

#define COSTREAM_INLINE [[gnu::always_inline]] inline

/// Declares a vector type, and a twin that may lie anywhere in memory.
#define COSTREAM_VECTOR(name, scalar, lanes)                                                       \
  typedef scalar name __attribute__((vector_size((lanes) * sizeof(scalar))));                      \
  typedef name name##_at __attribute__((aligned(1)))

template <typename Scalar, int Lanes>
struct VectorOf {
  COSTREAM_VECTOR(Type, Scalar, Lanes);
};

template <typename Scalar, int Lanes>
using Vector = typename VectorOf<Scalar, Lanes>::Type;

template <typename Scalar>
Scalar copyOf(Scalar);
template <typename V>
using ScalarOf = decltype(copyOf(V{}[0]));
template <typename V>
constexpr int lanesOf = sizeof(V) / sizeof(ScalarOf<V>);

template <int... Index>
struct Indices {};
template <int Count, int... Index>
constexpr auto indicesBelow() {
  if constexpr (Count == 0)
    return Indices<Index...>{};
  else
    return indicesBelow<Count - 1, Count - 1, Index...>();
}

template <int Half, typename V>
COSTREAM_INLINE auto halfOf(V a) {
  return [a]<int... Lane>(Indices<Lane...>) {
    return __builtin_shufflevector(a, a, (Half * lanesOf<V> / 2 + Lane)...);
  }
  (indicesBelow<lanesOf<V> / 2>());
}

template <typename V>
COSTREAM_INLINE auto joined(V low, V high) {
  return [=]<int... Lane>(Indices<Lane...>) { return __builtin_shufflevector(low, high, Lane...); }
  (indicesBelow<2 * lanesOf<V>>());
}

/// For what has no vector instruction.
template <typename Result, typename Function, typename... V>
COSTREAM_INLINE Result eachLane(Function function, V... operands) {
  Result result{};
  for (int lane = 0; lane < lanesOf<Result>; ++lane)
    result[lane] = function(operands[lane]...);
  return result;
}

template <typename V, typename Offsets>
COSTREAM_INLINE V lookUp(const char *table, Offsets offsets) {
  return [=]<int... Lane>(Indices<Lane...>) {
    return V{*reinterpret_cast<const ScalarOf<V> *>(table + unsigned(offsets[Lane]))...};
  }
  (indicesBelow<lanesOf<V>>());
}

/// `first`, and then steps of `step`.
template <typename V>
COSTREAM_INLINE V ramp(long first, long step) {
  using Scalar = ScalarOf<V>;
  return [=]<int... Lane>(Indices<Lane...>) { return Scalar(first) + V{Scalar(Lane * step)...}; }
  (indicesBelow<lanesOf<V>>());
}

#define COSTREAM_BY_LANES(name)                                                                    \
  template <typename V, typename... Others>                                                        \
  COSTREAM_INLINE V vector_##name(V a, Others... others) {                                         \
    if constexpr (sizeof(a[0]) == 4)                                                               \
      return eachLane<V>([](auto... x) { return __builtin_##name##f(x...); }, a, others...);       \
    else                                                                                           \
      return eachLane<V>([](auto... x) { return __builtin_##name(x...); }, a, others...);          \
  }

// Overloads for the widths that have an instruction take the place of this.
COSTREAM_BY_LANES(fma)
#define COSTREAM_FMA(scalar, lanes, code)                                                          \
  COSTREAM_INLINE Vector<scalar, lanes> vector_fma(                                                \
      Vector<scalar, lanes> a, Vector<scalar, lanes> b, Vector<scalar, lanes> c) {                 \
    code;                                                                                          \
    return c;                                                                                      \
  }
#if __has_builtin(__builtin_elementwise_fma)
template <typename V>
COSTREAM_INLINE V vector_fma(V a, V b, V c) {
  return __builtin_elementwise_fma(a, b, c);
}
#elif defined(__aarch64__)
COSTREAM_FMA(float, 4, __asm__("fmla %0.4s, %1.4s, %2.4s" : "+w"(c) : "w"(a), "w"(b)))
COSTREAM_FMA(double, 2, __asm__("fmla %0.2d, %1.2d, %2.2d" : "+w"(c) : "w"(a), "w"(b)))
#elif defined(__FMA__)
COSTREAM_FMA(float, 4, c = __builtin_ia32_vfmaddps(a, b, c))
COSTREAM_FMA(float, 8, c = __builtin_ia32_vfmaddps256(a, b, c))
COSTREAM_FMA(double, 4, c = __builtin_ia32_vfmaddpd256(a, b, c))
#ifdef __AVX512F__
constexpr int usualRounding = 4;
COSTREAM_FMA(float, 16, c = __builtin_ia32_vfmaddps512_mask(a, b, c, -1, usualRounding))
COSTREAM_FMA(double, 8, c = __builtin_ia32_vfmaddpd512_mask(a, b, c, -1, usualRounding))
#endif
#endif

template <typename V>
COSTREAM_INLINE V vector_copysign(V a, V b) {
  using Bits = decltype(a < b);
  const Bits sign = Bits(-V{});
  return V((Bits(a) & ~sign) | (Bits(b) & sign));
}

template <typename V>
COSTREAM_INLINE V vector_fabs(V a) {
  return vector_copysign(a, V{});
}

template <typename V>
COSTREAM_INLINE V vector_fmin(V a, V b) {
  return a != a ? b : b < a ? b : a; // NOLINT(misc-redundant-expression)
}

template <typename V>
COSTREAM_INLINE V vector_fmax(V a, V b) {
  return a != a ? b : b > a ? b : a; // NOLINT(misc-redundant-expression)
}

// An instruction's name suits every width, where the compilers' built-in functions do not.
#ifdef __AVX2__
#define COSTREAM_INSTRUCTION(name, instruction, mode)                                              \
  template <typename V>                                                                            \
  COSTREAM_INLINE V vector_##name(V a) {                                                           \
    if constexpr (sizeof(a[0]) == 4)                                                               \
      __asm__(instruction "ps " mode "%1, %0" : "=v"(a) : "v"(a));                                 \
    else                                                                                           \
      __asm__(instruction "pd " mode "%1, %0" : "=v"(a) : "v"(a));                                 \
    return a;                                                                                      \
  }
#else
#define COSTREAM_INSTRUCTION(name, instruction, mode) COSTREAM_BY_LANES(name)
#endif
#ifdef __AVX512VL__
#define COSTREAM_ROUND "vrndscale"
#else
#define COSTREAM_ROUND "vround"
#endif
COSTREAM_INSTRUCTION(sqrt, "vsqrt", "")
COSTREAM_INSTRUCTION(rint, COSTREAM_ROUND, "$8, ")
COSTREAM_INSTRUCTION(floor, COSTREAM_ROUND, "$9, ")
COSTREAM_INSTRUCTION(ceil, COSTREAM_ROUND, "$10, ")
COSTREAM_INSTRUCTION(trunc, COSTREAM_ROUND, "$11, ")

/// Just under a half takes every tie away from zero, and no other number past one.
template <typename V>
COSTREAM_INLINE V vector_round(V a) {
  constexpr ScalarOf<V> almostHalf = sizeof(a[0]) == 4 ? 0x1.fffffep-2 : 0x1.fffffffffffffp-2;
  return vector_trunc(a + vector_copysign(almostHalf - V{}, a));
}

/// To integers of the same size. NaN gives 0.
template <typename To, typename V>
COSTREAM_INLINE To saturated(V a) {
  using Integer = ScalarOf<To>;
  constexpr bool isSigned = Integer(-1) < Integer(1);
  constexpr Integer greatest = Integer(~0UL >> (64 - 8 * sizeof(Integer) + isSigned));
  constexpr auto limit = ScalarOf<V>(greatest); // It rounds up, to the first that does not fit.
  const V least = (isSigned ? -limit : 0) - V{};
  const V fitting = a < limit ? (a > least ? a : least) : V{};
  return a >= limit ? greatest - To{} : __builtin_convertvector(fitting, To);
}

/// From doubles to 32-bit integers, whose limits are exact.
template <typename To, typename V>
COSTREAM_INLINE To clamped(V a) {
  constexpr bool isSigned = ScalarOf<To>(-1) < ScalarOf<To>(1);
  const V least = (isSigned ? -0x1p31 : 0) - V{};
  const V greatest = least + (0x1p32 - 1);
  const V number = a == a ? a : V{}; // NOLINT(misc-redundant-expression)
  return __builtin_convertvector(number > least ? (number < greatest ? number : greatest) : least,
                                 To);
}

} // namespace
} // namespace costream::runtime
