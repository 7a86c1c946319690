// The shape of a fused kernel on a CPU.
//
// Each lane of a vector computes one period, so a tile is as many periods as there are lanes. A
// buffer has a row for each scalar of a period, and a column for each period. A window that slides
// into later periods is then a load that starts a few columns on.
//
// A thread takes a strip of tiles at a time through a few phases, with all its buffers in cache. It
// carries the halo of each buffer from one strip to the next.
#pragma once

#include "ir/Settings.h"
#include "partition/Families.h"

namespace costream {

/// Clusters of one shape, whose terms are in the order to compute them. Each scalar is a vector.
struct VectorForm {
  Dataflow flow;
  /// By term and by store: a constant or an offset, for each instance.
  std::vector<Column> leaves;
  std::vector<Column> stores;
  double cycles = 0; ///< Of one instance in one tile.
  int registers = 0; ///< The most values alive at once.

  int64_t instances() const { return std::ssize(stores.front()); }
};

struct VectorPhase {
  std::vector<VectorForm> forms;
  std::vector<NodeId> operators;
  int64_t ahead = 0; ///< The tiles by which it leads the outputs.
};

/// Runs of `width` rows, whose scalars have `size` bytes and are neighbours in a period.
struct RowBlocks {
  int size = 0;
  int width = 1;
  std::vector<int32_t> offsets; ///< Within a period.
};

struct RowBuffer {
  Buffer::Kind kind = Buffer::Kind::Scratch;
  int64_t periodBytes = 0;
  /// Of one column. It exceeds a period where an input's short overlap has rows of its own.
  int64_t columnBytes = 0;
  int64_t lead = 0;  ///< How many bytes before its stream the first tile of an input starts.
  int64_t reach = 0; ///< The bytes of its stream that one tile touches.
  int64_t ahead = 0; ///< The tiles of its halo.
  /// A port with one scalar in a period is a row as it stands, and takes no scratch.
  bool isDirect = false;
  std::vector<RowBlocks> rows;   ///< Those in use, one by one.
  std::vector<RowBlocks> blocks; ///< How a port's rows are transposed.
  int64_t columns = 0;
  int64_t scratchOffset = 0;

  bool isUsed() const { return !rows.empty(); }
  bool isInScratch() const { return isUsed() && !isDirect; }
  /// Where the first tile has the scalar of `size` bytes at `offset` in its period.
  int64_t addressOf(int64_t offset, int size) const {
    return offset % columnBytes * columns + offset / columnBytes * size;
  }
};

struct VectorPlan {
  Vectors vectors = Vectors::Basic;
  int lanes = 0;
  int64_t repeats = 1; ///< How many of the region's shortest periods make one here.
  int64_t stripTiles = 1;
  /// The inputs, the outputs, one that is unused, then what each phase but the last leaves.
  std::vector<RowBuffer> buffers;
  std::vector<VectorPhase> phases;
  Bytes tables; ///< Those that data indexes.
  int64_t scratchBytes = 0;
  double cycles = 0;      ///< Of one tile.
  double cacheCycles = 0; ///< The part that comes of outgrowing the first cache.

  /// With a scan, the last input has the state before each of the shortest periods, and the last
  /// output their summaries, which only the plan `summaries` computes.
  std::optional<Scan> scan;
  std::shared_ptr<const VectorPlan> summaries;

  int64_t tilePeriods() const { return lanes * repeats; }
  int64_t advanceOf(const RowBuffer &port) const { return lanes * port.periodBytes; }
};

} // namespace costream
