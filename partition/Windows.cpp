#include "partition/Windows.h"

#include "partition/DeviceModel.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

namespace costream {
namespace {

/// A tile's own steps would close a smaller gap.
constexpr int64_t leastGap = 1024;

template <typename AnyTiling, typename Visit>
void forEachLoad(AnyTiling &tiling, int32_t index, Visit visit) {
  for (auto &phase : tiling.phases)
    for (auto &form : phase.forms)
      for (auto &load : form.loads)
        if (load.buffer == index)
          visit(phase, load);
}

} // namespace

std::vector<Window> findWindows(const Tiling &tiling, int32_t index) {
  std::vector<int64_t> starts;
  forEachLoad(tiling, index,
              [&](const Phase &, const Access &load) { llvm::append_range(starts, load.offsets); });
  llvm::sort(starts);
  // Starting on whole lines leaves each access on the banks that it was costed for.
  std::vector<Window> windows;
  for (int64_t start : starts) {
    if (windows.empty() || start >= windows.back().end + leastGap)
      windows.push_back({start / device::lineBytes * device::lineBytes});
    windows.back().end = start / device::vectorBytes * device::vectorBytes + device::vectorBytes;
  }
  return windows;
}

void choosePieces(Tiling &tiling, int32_t index, const std::vector<Window> &windows) {
  Buffer &buffer = tiling.buffers[index];
  buffer.pieces.clear();
  if (!buffer.isLocal || windows.empty())
    return;
  int64_t slide = 0;
  forEachLoad(tiling, index, [&](const Phase &phase, const Access &) {
    slide = std::max(slide, (phase.steps - 1) * phase.stepBytes(buffer));
  });
  int64_t longest = 0;
  for (Window window : windows)
    longest = std::max(longest, window.end - window.begin);
  buffer.pieceBytes =
      llvm::alignTo(longest + slide, std::lcm(device::lineBytes, buffer.padding.interval));
  if (4 * std::ssize(windows) * buffer.pieceBytes > 3 * buffer.extent)
    return;
  for (Window window : windows)
    buffer.pieces.push_back(window.begin);
  buffer.extent = std::max(buffer.extent, buffer.pieces.back() + buffer.pieceBytes);
}

void packAccesses(Tiling &tiling, int32_t index) {
  const Buffer &buffer = tiling.buffers[index];
  if (buffer.pieces.empty())
    return;
  forEachLoad(tiling, index, [&](const Phase &, Access &load) {
    for (int64_t &offset : load.offsets) {
      const auto piece = std::prev(llvm::upper_bound(buffer.pieces, offset));
      offset += (piece - buffer.pieces.begin()) * buffer.pieceBytes - *piece;
    }
  });
}

} // namespace costream
