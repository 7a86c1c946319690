// A float with more than twice the digits of a `double`.
#pragma once

#include <cfloat>

namespace costream {

#if LDBL_MANT_DIG >= 113
using Quad = long double;
#else
using Quad = __float128;
#endif

constexpr Quad magnitudeOf(Quad number) { return number < 0 ? -number : number; }

} // namespace costream
