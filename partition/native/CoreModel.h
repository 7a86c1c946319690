// What vector code costs on one core, in cycles. The figures lie between those of recent AMD and
// Intel cores.
#pragma once

#include "partition/native/VectorPlan.h"

namespace costream::core {

constexpr int64_t lineBytes = 64;
/// What a kernel can count on having to itself.
constexpr int64_t secondCacheBytes = 400 << 10;

struct VectorUnit {
  std::string_view name; ///< As `--vectors` has it.
  int bytes = 0;
  int registers = 0;
  double cyclesPerSimpleOp = 0;
};

const VectorUnit &unitOf(Vectors vectors);

/// Vectors with a lane for each period of a tile. One of 64-bit scalars may take two registers.
struct Lanes {
  Vectors vectors = Vectors::Basic;
  int count = 0;
  bool isStrict = false; ///< Then each lane calls the interpreter's own math functions.

  int registersFor(Scalar type) const {
    return std::max(1, count * sizeOf(type) / unitOf(vectors).bytes);
  }
};

/// For one tile, if operations overlap perfectly.
double cyclesOf(const Dataflow &flow, const Lanes &lanes);

/// For one cluster in one tile, in the order of its terms. It counts the loads and stores of values
/// that do not fit in registers, and the waits for long chains of operations.
double simulate(const VectorForm &form, const Lanes &lanes, const std::vector<Buffer> &buffers);

/// To transpose or copy each of `blocks` once, in one tile.
double cyclesToMove(const RowBlocks &blocks, const Lanes &lanes);

/// For each byte that is written and later read, among `footprint` bytes that are all in use.
double cyclesPerCachedByte(int64_t footprint);

/// For each byte that passes from one kernel to another, on top of its transposes.
constexpr double cyclesPerPortByte = 0.1;

} // namespace costream::core
