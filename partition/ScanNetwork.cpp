#include "partition/ScanNetwork.h"

#include "transform/AccurateSum.h"

#include <llvm/ADT/STLExtras.h>

namespace costream {
namespace {

constexpr size_t radix = 4;
/// Of a tile's input or its output, so that it can be staged.
constexpr int64_t maxTileBytes = 16 << 10;
constexpr int64_t maxTileTerms = 1 << 18;

struct Tree {
  /// Each of `runs` is `length` blocks long.
  ScanNetwork build(const Summary &start, llvm::ArrayRef<Summary> runs, int64_t length) const {
    if (runs.size() == 1)
      return {{start}, runs.front()};
    const size_t width = std::min(radix, runs.size());
    std::vector<Summary> groups;
    for (size_t index = 0; index < runs.size(); ++index)
      if (index % width == 0)
        groups.push_back(runs[index]);
      else
        groups.back() = rule.join(builder, groups.back(), runs[index], length);
    endLevel();

    const ScanNetwork above = build(start, groups, length * static_cast<int64_t>(width));
    ScanNetwork network{.summary = above.summary};
    for (size_t index = 0; index < runs.size(); ++index)
      network.before.push_back(copyOf(
          index % width == 0 ? above.before[index / width]
                             : rule.join(builder, network.before.back(), runs[index - 1], length)));
    endLevel();
    return network;
  }

  /// With all states made in one level, the blocks that use them have one form.
  Summary copyOf(Summary words) const {
    for (Use &word : words)
      word = applyExactly(builder, Op::Convert, builder[word].type, word);
    return words;
  }

  DataflowBuilder &builder;
  const ScanRule &rule;
  llvm::function_ref<void()> endLevel;
};

} // namespace

int64_t blocksPerScan(const Trace &form, int64_t most) {
  int64_t loaded = 0;
  int64_t stored = 0;
  for (const Term &term : form.flow.terms)
    if (term.kind == Term::Kind::Load && !Trace::isState(term))
      loaded += sizeOf(term.type);
  for (const Store &store : form.flow.stores)
    if (store.target != Trace::stateBuffer)
      stored += sizeOf(form.flow[store.value].type);
  int64_t blocks = most;
  while (blocks > 1 && (blocks * std::max(loaded, stored) > maxTileBytes ||
                        blocks * form.flow.size() > maxTileTerms))
    blocks /= 2;
  return blocks;
}

ScanNetwork buildScanNetwork(DataflowBuilder &builder, const ScanRule &rule, const Summary &start,
                             llvm::ArrayRef<Summary> blocks, llvm::function_ref<void()> endLevel) {
  return Tree{builder, rule, endLevel}.build(start, blocks, 1);
}

} // namespace costream
