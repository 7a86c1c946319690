#include "partition/native/Strips.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

#include <set>

namespace costream {
namespace {

using core::lineBytes;

constexpr int64_t longRowColumns = 512;
constexpr int64_t longestStrip = 4096;
/// In each strip: to start a form and to leave its loop, and to start an instance.
constexpr double cyclesPerCall = 25;
constexpr double cyclesPerInstance = 2;
constexpr double cyclesPerKeptVector = 1.2;

/// Calls `visit(buffer, size, offset)` for each load or each store of a phase.
template <typename Visit>
void forEachLoad(const VectorPhase &phase, Visit visit) {
  for (const VectorForm &form : phase.forms)
    for (auto [term, column] : llvm::zip(form.flow.terms, form.leaves))
      if (term.kind == Term::Kind::Load)
        for (const int64_t offset : column)
          visit(term.source, sizeOf(term.type), offset);
}

template <typename Visit>
void forEachStore(const VectorPhase &phase, Visit visit) {
  for (const VectorForm &form : phase.forms)
    for (auto [store, column] : llvm::zip(form.flow.stores, form.stores))
      for (const int64_t offset : column)
        visit(store.target, sizeOf(form.flow[store.value].type), offset);
}

/// Covers ascending `rows` with the widest blocks that fit. The last of a run may overlap others.
std::vector<RowBlocks> findBlocks(const RowBlocks &rows, const core::Lanes &lanes) {
  constexpr int leastPieceBytes = 16;
  const int widest = std::min(lanes.count, core::unitOf(lanes.vectors).bytes / rows.size);
  std::vector<RowBlocks> blocks{
      {rows.size, widest}, {rows.size, leastPieceBytes / rows.size}, {rows.size, 1}};
  blocks[1].width = std::min(blocks[1].width, widest);
  const std::vector<int32_t> &offsets = rows.offsets;
  for (size_t first = 0, end = 1; first < offsets.size(); first = end++) {
    while (end < offsets.size() && offsets[end] == offsets[end - 1] + rows.size)
      ++end;
    size_t next = first;
    for (RowBlocks &kind : blocks) {
      const size_t width = kind.width;
      for (; end - first >= width && 2 * (end - next) >= width; next = std::min(next + width, end))
        kind.offsets.push_back(offsets[std::min(next, end - width)]);
    }
  }
  llvm::erase_if(blocks, [](const RowBlocks &kind) { return kind.offsets.empty(); });
  return blocks;
}

class Layout {
public:
  Layout(VectorPlan &plan, const core::Lanes &lanes)
      : plan_(plan), buffers_(plan.buffers), lanes_(lanes), lives_(plan.buffers.size()) {}

  void run() {
    widenColumns();
    findRows();
    findHalos();
    int64_t best = 1;
    double least = HUGE_VAL;
    int64_t mostBytes = 0;
    for (int64_t tiles = 1; tiles <= longestStrip; tiles *= 2) {
      const double cycles = place(tiles);
      // Where one tile already misses a cache, the model would see little harm in many.
      mostBytes = tiles > 1 ? mostBytes : plan_.scratchBytes + core::secondCacheBytes;
      if (cycles < 0.995 * least && plan_.scratchBytes <= mostBytes)
        std::tie(best, least) = std::pair(tiles, cycles);
    }
    plan_.cycles = place(best);
  }

private:
  /// The phases that write and last read a buffer.
  struct Life {
    int64_t first = -1;
    int64_t last = -1;
  };

  /// A halo is a whole tile at least, so an input with a short overlap does better to repeat it.
  void widenColumns() {
    for (const VectorPhase &phase : plan_.phases)
      forEachLoad(phase, [&](int32_t index, int size, int64_t offset) {
        buffers_[index].reach = std::max(buffers_[index].reach, offset + size);
      });
    for (RowBuffer &buffer : buffers_)
      if (buffer.kind == Buffer::Kind::Input && 2 * buffer.reach < 3 * buffer.periodBytes)
        buffer.columnBytes = std::max(buffer.reach, buffer.periodBytes);
  }

  void findRows() {
    std::vector<std::map<int, std::set<int32_t>>> used(buffers_.size());
    for (int64_t number = 0; number < std::ssize(plan_.phases); ++number) {
      auto use = [&](int32_t index, int size, int64_t offset) {
        used[index][size].insert(static_cast<int32_t>(offset % buffers_[index].columnBytes));
        lives_[index].last = number;
      };
      forEachLoad(plan_.phases[number], use);
      forEachStore(plan_.phases[number], [&](int32_t index, int size, int64_t offset) {
        use(index, size, offset);
        lives_[index].first = number;
      });
    }
    for (auto [buffer, rows] : llvm::zip(buffers_, used)) {
      for (const auto &[size, offsets] : rows)
        buffer.rows.push_back({size, 1, {offsets.begin(), offsets.end()}});
      if (buffer.kind == Buffer::Kind::Scratch || !buffer.isUsed())
        continue;
      buffer.isDirect = buffer.rows[0].size == buffer.columnBytes;
      for (const RowBlocks &sameSize : buffer.rows)
        if (!buffer.isDirect)
          llvm::append_range(buffer.blocks, findBlocks(sameSize, lanes_));
    }
  }

  void findHalos() {
    for (int64_t number = std::ssize(plan_.phases) - 1; number >= 0; --number) {
      VectorPhase &phase = plan_.phases[number];
      phase.ahead = buffers_[phase.forms[0].flow.stores[0].target].ahead;
      forEachLoad(phase, [&](int32_t index, int /*size*/, int64_t offset) {
        RowBuffer &buffer = buffers_[index];
        const int64_t tiles = (offset / buffer.columnBytes + lanes_.count - 1) / lanes_.count;
        buffer.ahead = std::max(buffer.ahead, phase.ahead + tiles);
      });
    }
    for (RowBuffer &buffer : buffers_)
      buffer.reach =
          (1 + buffer.ahead) * plan_.advanceOf(buffer) + buffer.columnBytes - buffer.periodBytes;
  }

  /// Rows that are an odd number of lines apart fall in different sets of the cache.
  int64_t columnsFor(const RowBuffer &buffer, int64_t tiles) const {
    const int64_t columns = (tiles + buffer.ahead) * lanes_.count;
    constexpr int64_t columnsInLine = lineBytes / 4;
    if (columns < 4 * columnsInLine || buffer.columnBytes <= 8)
      return columns;
    return ((columns + columnsInLine - 1) / columnsInLine | 1) * columnsInLine;
  }

  int64_t endOf(const RowBuffer &buffer) const {
    return buffer.scratchOffset +
           static_cast<int64_t>(llvm::alignTo(buffer.columnBytes * buffer.columns, lineBytes));
  }

  /// A buffer with no halo may take the place of one that is no longer needed.
  void allocate(size_t index, std::vector<size_t> &placed) {
    RowBuffer &buffer = buffers_[index];
    buffer.scratchOffset = 0;
    for (const size_t other : placed) {
      const bool meet =
          buffer.ahead > 0 || buffers_[other].ahead > 0 ||
          (lives_[other].last >= lives_[index].first && lives_[index].last >= lives_[other].first);
      if (meet && buffers_[other].scratchOffset < endOf(buffer))
        buffer.scratchOffset = std::max(buffer.scratchOffset, endOf(buffers_[other]));
    }
    placed.insert(llvm::partition_point(placed,
                                        [&](size_t other) {
                                          return buffers_[other].scratchOffset <=
                                                 buffer.scratchOffset;
                                        }),
                  index);
    plan_.scratchBytes = std::max(plan_.scratchBytes, endOf(buffer));
  }

  /// Gives the cycles of a tile, in strips of `tiles`.
  double place(int64_t tiles) {
    plan_.stripTiles = tiles;
    plan_.scratchBytes = 0;
    std::vector<size_t> inScratch;
    for (size_t index = 0; index < buffers_.size(); ++index) {
      buffers_[index].columns = columnsFor(buffers_[index], tiles);
      if (buffers_[index].isInScratch())
        inScratch.push_back(index);
    }
    llvm::stable_sort(inScratch,
                      [&](size_t a, size_t b) { return lives_[a].first < lives_[b].first; });
    std::vector<size_t> placed;
    for (const size_t index : inScratch)
      allocate(index, placed);
    return cyclesOfTile();
  }

  double cyclesOfTile() {
    double perTile = 0;
    double perStrip = 0;
    for (const VectorPhase &phase : plan_.phases)
      for (const VectorForm &form : phase.forms) {
        perTile += form.cycles * double(form.instances());
        perStrip += cyclesPerCall + cyclesPerInstance * double(form.instances());
      }
    int64_t footprint = plan_.scratchBytes;
    double cachedBytes = 0;
    for (const RowBuffer &buffer : buffers_) {
      if (buffer.kind != Buffer::Kind::Scratch && buffer.isUsed()) {
        footprint += plan_.stripTiles * plan_.advanceOf(buffer) / 2;
        cachedBytes += buffer.isDirect ? double(plan_.advanceOf(buffer)) / 2 : 0;
      }
      for (const RowBlocks &blocks : buffer.blocks)
        perTile += core::cyclesToMove(blocks, lanes_);
      if (!buffer.isInScratch())
        continue;
      const auto bytes = double(buffer.columnBytes * lanes_.count);
      // The core's own prefetcher follows a long row.
      cachedBytes += buffer.columns >= longRowColumns ? bytes / 2 : bytes;
      perStrip +=
          double(buffer.ahead) * bytes / core::unitOf(lanes_.vectors).bytes * cyclesPerKeptVector;
    }
    plan_.cacheCycles = cachedBytes * core::cyclesPerCachedByte(footprint);
    return perTile + perStrip / double(plan_.stripTiles) + plan_.cacheCycles;
  }

  VectorPlan &plan_;
  std::vector<RowBuffer> &buffers_;
  const core::Lanes &lanes_;
  std::vector<Life> lives_;
};

} // namespace

void layOutStrips(VectorPlan &plan, const core::Lanes &lanes) { Layout(plan, lanes).run(); }

} // namespace costream
