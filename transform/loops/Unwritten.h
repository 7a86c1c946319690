// Finds the parts of a variable that code relies on to start as zero.
#pragma once

#include "transform/loops/Counted.h"

namespace costream::loops {

/// Whether counted `code` surely writes all of `variable` before it reads any.
bool overwrites(const Block &code, const VariableRef &variable);

/// Whether counted `code` surely writes, before it reads any of `variable`, all that it ever
/// writes.
bool leavesRestAlone(const Block &code, const VariableRef &variable);

/// Code that zeroes at least what `code` does not surely write of `variable` before it reads it.
Block zeroUnwritten(const Block &code, const VariableRef &variable);

/// Declares an array inside the loops that use it, if each iteration overwrites it.
Block sinkArrays(Block code);

} // namespace costream::loops
