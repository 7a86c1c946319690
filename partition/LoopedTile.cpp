#include "partition/LoopedTile.h"

#include "partition/DeviceModel.h"
#include "transform/loops/Counted.h"
#include "transform/loops/Widen.h"

#include <llvm/ADT/STLExtras.h>

namespace costream {
namespace {

using namespace loops;

/// A table of this size does not stay in the first cache.
constexpr int64_t largeTableBytes = 32 << 10;

} // namespace

std::optional<LoopedTile> joinFirings(LoopedTile tile, int64_t firings) {
  const VariableRef firing = makeIndex({.name = "firing"}, firings);
  if (!widenWindows(tile.code, firing, tile.inputs, tile.pops, tile.outputs))
    return std::nullopt;
  for (int64_t &pop : tile.pops)
    pop *= firings;
  tile.code = {makeLoop(firing, tile.code)};
  tile.firings = firings;
  return tile;
}

LoopedTile withOutputsApart(LoopedTile tile) {
  Variables read;
  forEachAccess(tile.code, [&](const ExprRef &place, bool isWrite) {
    if (!isWrite)
      read.insert(rootOf(*place));
  });
  for (VariableRef &window : tile.outputs) {
    if (!read.contains(window) || window->type.size() > device::localMemoryBytes)
      continue;
    const VariableRef kept = std::exchange(window, std::make_shared<const Variable>(*window));
    llvm::append_range(tile.code, copyByScalars(makeVariable(window), makeVariable(kept)));
  }
  return tile;
}

bool sharesReads(const LoopedTile &tile) {
  for (auto [window, pop] : llvm::zip(tile.inputs, tile.pops))
    if (window->type.length() >= 2 * pop)
      return true;
  return llvm::any_of(mentionedIn(tile.code), [](const VariableRef &variable) {
    const Variable::Storage storage = variable->storage;
    return (storage == Variable::Storage::State || storage >= Variable::Storage::Constant) &&
           variable->type.size() >= largeTableBytes;
  });
}

} // namespace costream
