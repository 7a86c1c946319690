// Fuses multiplications with the additions that follow them.
#pragma once

#include "transform/Dataflow.h"

namespace costream {

/// Turns `a * b + c` into one `Fma` where the product has no other use. Needs one firing, and
/// leaves alone what that firing turns into an integer, since there one ulp can show.
Dataflow contractMultiplyAdds(const Dataflow &firing);

} // namespace costream
