// Takes arrays and structs apart, so that the analyses see only loops and scalars.
#pragma once

#include "ir/Code.h"

namespace costream::loops {

/// Turns the copy of an array or a struct into counted loops over its scalars. Then gives each
/// field of a local struct a variable of its own, if it is only used by its fields.
Block splitAggregates(Block code);

} // namespace costream::loops
