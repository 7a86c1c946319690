// Gathers neighbouring scalars into wide loads and stores.
#pragma once

#include "transform/loops/Checks.h"

#include <map>

namespace costream::loops {

/// Stores are packed into words and no further: wider ones measured far slower on an H100.
constexpr int64_t widestPackedStore = 4;

/// The offset and the width of each access that covers the distinct, ascending `offsets` of scalars
/// of `size` bytes. Offset zero is a multiple of `alignment`.
std::map<int64_t, int64_t> packOffsets(llvm::ArrayRef<int64_t> offsets, int64_t size,
                                       int64_t alignment);

/// A `Call` of this copies its argument to its `result` in one access. One of the two is a private
/// array, and the other the first of as many bytes in shared memory.
const Function &packedCopy();

/// Packs the affine accesses of each straight run of statements: the loads from what `code` never
/// writes, and the stores to what the run does not read. `alignmentOf` is for whole variables.
Block pack(const Block &code, const Checks &checks,
           llvm::function_ref<int64_t(const VariableRef &)> alignmentOf);

} // namespace costream::loops
