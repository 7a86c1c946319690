// Turns pointers into indices, so that passing an array to a function does not keep an operator
// off the GPU.
//
//     float dot(float *a, int n) { ... a[i] ... }
//     work { y = dot(taps + 2, 8); }         becomes         work { ... taps[2 + i] ... }
#pragma once

#include "ir/Code.h"

namespace costream {

/// Inlines the functions that use pointers, and replaces each local pointer by an index into the
/// array that it always points into. Gives `code` back unchanged unless every pointer goes.
/// Needs the bodies of the functions that `code` reaches.
Block removePointers(Block code);

} // namespace costream
