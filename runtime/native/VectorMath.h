// The math library's functions on vectors: glibc's own where it has them, by the names that the
// x86-64 ABI gives them. Each lane is within 4 ulps, whatever the others hold.
#pragma once

#include "runtime/native/Vectors.h"

#if defined(__x86_64__) && defined(__GLIBC__) && __GLIBC__ * 100 + __GLIBC_MINOR__ >= 235

#define COSTREAM_PARAMETERS_v(scalar, lanes) Vector<scalar, lanes>
#define COSTREAM_PARAMETERS_vv(scalar, lanes) Vector<scalar, lanes>, Vector<scalar, lanes>
#define COSTREAM_IMPORT(name, arity, scalar, suffix, isa, lanes)                                   \
  [[gnu::const]] Vector<scalar, lanes> vector_##name(COSTREAM_PARAMETERS_##arity(                  \
      scalar, lanes)) noexcept __asm__("_ZGV" #isa "N" #lanes #arity "_" #name #suffix);

#if defined(__AVX512F__)
#define COSTREAM_IMPORTS(name, arity)                                                              \
  COSTREAM_IMPORT(name, arity, float, f, d, 8)                                                     \
  COSTREAM_IMPORT(name, arity, float, f, e, 16) COSTREAM_IMPORT(name, arity, double, , e, 8)
#elif defined(__AVX2__)
#define COSTREAM_IMPORTS(name, arity)                                                              \
  COSTREAM_IMPORT(name, arity, float, f, b, 4)                                                     \
  COSTREAM_IMPORT(name, arity, float, f, d, 8) COSTREAM_IMPORT(name, arity, double, , d, 4)
#else
#define COSTREAM_IMPORTS(name, arity)                                                              \
  COSTREAM_IMPORT(name, arity, float, f, b, 4) COSTREAM_IMPORT(name, arity, double, , b, 2)
#endif

#else
#define COSTREAM_IMPORTS(name, arity)
#endif

#define COSTREAM_MATH(name, arity)                                                                 \
  COSTREAM_IMPORTS(name, arity)                                                                    \
  namespace {                                                                                      \
  COSTREAM_BY_LANES(name)                                                                          \
  }

namespace costream::runtime {

COSTREAM_MATH(sin, v)
COSTREAM_MATH(cos, v)
COSTREAM_MATH(tan, v)
COSTREAM_MATH(asin, v)
COSTREAM_MATH(acos, v)
COSTREAM_MATH(atan, v)
COSTREAM_MATH(atan2, vv)
COSTREAM_MATH(sinh, v)
COSTREAM_MATH(cosh, v)
COSTREAM_MATH(tanh, v)
COSTREAM_MATH(asinh, v)
COSTREAM_MATH(acosh, v)
COSTREAM_MATH(atanh, v)
COSTREAM_MATH(exp, v)
COSTREAM_MATH(exp2, v)
COSTREAM_MATH(expm1, v)
COSTREAM_MATH(log, v)
COSTREAM_MATH(log2, v)
COSTREAM_MATH(log10, v)
COSTREAM_MATH(log1p, v)
COSTREAM_MATH(pow, vv)
COSTREAM_MATH(cbrt, v)
COSTREAM_MATH(hypot, vv)
COSTREAM_MATH(erf, v)
COSTREAM_MATH(erfc, v)

} // namespace costream::runtime
