// Finds the integers whose high bits cannot matter, such as a counter that is only ever masked.
#pragma once

#include "ir/Code.h"

#include <llvm/ADT/DenseMap.h>

namespace costream {

/// For each variable that `code` reads, how many low bits of its integers can affect an output, an
/// effect or a fault, however often the code runs. Needs code that uses no pointers.
llvm::DenseMap<const Variable *, int> findDemandedBits(const Block &code);

/// The mask of the `bits` low bits.
constexpr uint64_t lowBits(int bits) {
  return bits >= 64 ? ~uint64_t{0} : (uint64_t{1} << bits) - 1;
}

} // namespace costream
